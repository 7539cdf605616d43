// Joins ports 1 and 2, and drops a source's frames beyond `limit` in each second.
#include <triode/chip/firmware.hpp>

using namespace triode;

namespace {
class RateGuard : public Program {
 public:
  RateGuard(Chip& chip, const Options& options)
      : seen_{chip.hash_table<MacAddress, std::uint32_t>("seen", 4096)},
        limit_{options.get("limit", 1000U)} {
    chip.every(std::chrono::seconds{1}, [this](Thread& thread) { thread.clear(seen_); });
  }

  Verdict on_packet(PacketThread& thread) override {
    const auto ethernet = EthernetView::parse(thread.head());
    if (!ethernet) return drop("runt");
    const auto seen = thread.fetch_add(seen_, ethernet->source(), 1);  // none if the table is full
    if (!seen || *seen >= limit_) return drop("over_limit");
    return forward(thread.port() == Port{1} ? Port{2} : Port{1});
  }

 private:
  HashTable<MacAddress, std::uint32_t> seen_;
  std::uint32_t limit_;
};
}  // namespace

TRIODE_PROGRAM("rate-guard", RateGuard)
