// A program that tells the tests what its options were, and misbehaves when a frame asks it to.
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <triode/chip/firmware.hpp>

using namespace triode;

namespace {

[[noreturn]] void spin() {
  std::fputs("probe: spinning\n", stderr);
  for (std::atomic<unsigned> turns;;) ++turns;
}

class Probe : public Program {
 public:
  Probe(Chip& chip, const Options& options)
      : cells_{chip.array<int>("cells", options.get("cells", std::size_t{1}))} {
    if (options.get("throws", false)) throw std::runtime_error{"as asked"};
    if (options.get("spins", false)) spin();
    if (options.get("timer_spins", false)) {
      chip.every(std::chrono::milliseconds{10}, [](Thread& /*thread*/) { spin(); });
    }
    chip.control([&](Thread& thread) {
      const auto tell = [&](const std::string& name, auto number) {
        thread.count(chip.counter(name), static_cast<std::uint64_t>(number));
      };
      tell(options.get("name", "unnamed"), 1);
      static std::uint64_t loads = 0;
      if (options.get("counts_loads", false)) tell("load " + std::to_string(++loads), 1);
      tell("small", options.get("small", std::int8_t{0}) + 128);
      tell("time", options.get("time", std::chrono::milliseconds{1}).count());
      tell("size", options.get("size", ByteSize{}).bytes);
      tell("tenths", options.get("real", 0.0) * 10);
      for (const Port port : options.list<Port>("ports")) tell("ports", port.value());
      for (const Options& peer : options.tables("peer")) {
        tell(to_string(peer.require<Ipv4Address>("address")), 1);
      }
      thread.scan(cells_, [&](auto cell) { thread.write(cells_, cell, static_cast<int>(cell)); });
    });
  }

  Verdict on_packet(PacketThread& thread) override {
    const std::uint8_t wish = thread.head().back();
    if (wish == 'x') throw std::runtime_error{"as asked"};
    if (wish == 'm') thread.local(1'000'000);
    for (int left = wish == 's' ? 10'000 : 0; left > 0; --left) thread.read(cells_, 0);
    if (wish == 'c') std::raise(SIGSEGV);
    if (wish == 'e') spin();
    if (wish == 'q') std::exit(7);  // NOLINT(concurrency-mt-unsafe)
    if (wish == 'l') thread.log("\"},\n\\\xFF");
    for (int left = wish == 'b' ? 1'000'000 : 0; left > 0; --left) thread.write(cells_, 0, left);
    return flood_except(thread.port());
  }

  [[nodiscard]] std::optional<std::size_t> segment_size(
      const Frame& frame, const DatagramView& /*view*/) const override {
    if (frame.to_vector().back() == 'C') std::abort();
    return std::nullopt;
  }

 private:
  SharedArray<int> cells_;
};

}  // namespace

TRIODE_PROGRAM("probe", Probe)
