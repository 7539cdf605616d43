// Counts the distinct sources that it sees, and floods every frame. It has a race on purpose, for
// `triode replay --explore` to find; the option `cured = true` takes it away.
#include <triode/chip/firmware.hpp>

using namespace triode;

namespace {

class Census : public Program {
 public:
  Census(Chip& chip, const Options& options)
      : frames_from_{chip.hash_table<MacAddress, std::uint64_t>("frames_from", 4096)},
        sources_{chip.counter("sources")},
        is_cured_{options.get("cured", false)} {}

  Verdict on_packet(PacketThread& thread) override {
    const auto ethernet = EthernetView::parse(thread.head());
    if (!ethernet) return drop("runt");
    const MacAddress source = ethernet->source();
    if (is_cured_ ? is_first(thread, source) : seems_first(thread, source)) thread.count(sources_);
    return flood_except(thread.port());
  }

 private:
  // Two XTXNs. Between them another thread may read the same zero, and both take their frame for
  // the first.
  bool seems_first(Thread& thread, MacAddress source) const {
    const std::uint64_t before = thread.look_up(frames_from_, source).value_or(0);
    return thread.insert(frames_from_, source, before + 1) && before == 0;
  }

  // One XTXN, so no other thread can come between the read and the write.
  bool is_first(Thread& thread, MacAddress source) const {
    return thread.fetch_add(frames_from_, source, 1) == 0U;
  }

  HashTable<MacAddress, std::uint64_t> frames_from_;
  Counter sources_;
  bool is_cured_;
};

}  // namespace

TRIODE_PROGRAM("census", Census)
