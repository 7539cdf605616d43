// A bridge that names the IPv4 sources which send the most.
//
// A count-min sketch estimates each source's bytes: never too few, and too many only if others
// share its cell in every row. Timer threads halve each cell once a `half_life`, so the estimate
// follows recent traffic. A source that reaches `threshold` enters the table `heavy`, and leaves it
// one to two half-lives after it last did.
#include <triode/chip/firmware.hpp>

using namespace triode;
using namespace std::chrono_literals;

namespace {

class HeavyHitters : public Program {
 public:
  HeavyHitters(Chip& chip, const Options& options)
      : bridge_{chip},
        width_{options.get("width", std::uint32_t{1024})},
        threshold_{options.get("threshold", mebibytes(1))},
        sketch_{chip.array<std::uint64_t>("sketch", rows * width_)},
        heavy_{chip.hash_table<Ipv4Address, std::uint64_t>("heavy", 1024)},
        found_{chip.counter("found")},
        forgotten_{chip.counter("forgotten")} {
    const Duration half_life = options.get("half_life", 1s);
    chip.sweep(sketch_, {.period = half_life, .threads = 4}, [this](Thread& thread, auto cell) {
      thread.update(sketch_, cell, [](std::uint64_t& bytes) { bytes /= 2; });
    });
    chip.sweep(heavy_, {.period = half_life}, [this](Thread& thread, auto slot) {
      if (const auto entry = thread.age(heavy_, slot)) {
        thread.count(forgotten_);
        thread.log(to_string(entry->key) + " is no longer heavy");
      }
    });
  }

  Verdict on_packet(PacketThread& thread) override {
    const auto ethernet = EthernetView::parse(thread.head());
    if (const auto ip = ethernet ? Ipv4View::parse(*ethernet) : std::nullopt) {
      const std::uint64_t estimate = add_to_sketch(thread, ip->source());
      if (estimate >= threshold_.bytes) note_heavy(thread, ip->source(), estimate);
    }
    return bridge_.on_packet(thread);
  }

 private:
  static constexpr std::size_t rows = 4;

  std::uint64_t add_to_sketch(PacketThread& thread, Ipv4Address source) const {
    std::uint64_t least = UINT64_MAX;
    std::uint64_t hash = Field<std::uint32_t>{0}.get(source.octets);
    for (std::size_t row = 0; row < rows; ++row) {
      hash = (hash ^ (hash >> 29U) ^ row) * 0x9E37'79B9'7F4A'7C15U;
      thread.charge(Cycles{6});  // a guess at what hashing takes
      const std::size_t cell = (row * width_) + ((hash >> 32U) % width_);
      least = std::min(least, thread.fetch_add(sketch_, cell, thread.size()) + thread.size());
    }
    return least;
  }

  void note_heavy(Thread& thread, Ipv4Address source, std::uint64_t estimate) const {
    bool is_new = false;
    thread.update(heavy_, source, [&](std::uint64_t& peak) {
      is_new = peak == 0;
      peak = std::max(peak, estimate);
    });
    if (!is_new) return;
    thread.count(found_);
    thread.log(to_string(source) + " is heavy");
  }

  Bridge bridge_;
  std::size_t width_;
  ByteSize threshold_;
  SharedArray<std::uint64_t> sketch_;
  HashTable<Ipv4Address, std::uint64_t> heavy_;  // each one's highest estimate
  Counter found_;
  Counter forgotten_;
};

}  // namespace

TRIODE_PROGRAM("heavy-hitters", HeavyHitters)
