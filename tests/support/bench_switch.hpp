// A real switch in virtual time, whose ports keep what they are sent.
#pragma once

#include <deque>
#include <functional>
#include <utility>
#include <vector>

#include "tests/support/packets.hpp"
#include "triode/aggregation/roles/aggregate.hpp"
#include "triode/chip/core/switch.hpp"
#include "triode/emu_core/net/segments.hpp"
#include "triode/straggler/mitigation.hpp"

namespace triode::test {

// Chip timing with engines so fast that every XTXN takes just `latency`.
inline SwitchSettings xtxns_taking(Duration latency, SwitchSettings settings = {}) {
  settings.timing = Timing::chip;
  settings.speeds = {.clock = Frequency{1'000'000'000'000},
                     .to_issue_xtxn = Cycles{0},
                     .on_chip_latency = latency,
                     .off_chip_latency = latency,
                     .packet_buffer_latency = latency};
  return settings;
}

inline SwitchSettings addressed(SwitchSettings settings) {
  const Ipv4Address ip{{10, 0, 0, the_switch}};
  settings.address = {.ip = ip, .mac = MacAddress::derived_from(ip)};
  return settings;
}

class CallbackPort final : public PortDevice {
 public:
  explicit CallbackPort(std::function<void(Octets)> on_frame) : on_frame_{std::move(on_frame)} {}

  Refused send(Frame frame) override {
    Octets bytes = frame.to_vector();
    if (frame.marks().checksum_unfinished) finish_checksum(bytes);
    on_frame_(std::move(bytes));
    return std::nullopt;
  }

 private:
  std::function<void(Octets)> on_frame_;
};

class Scripted final : public Program {
 public:
  using Script = std::function<Verdict(PacketThread&)>;

  Scripted(Chip& /*chip*/, Script script) : script_{std::move(script)} {}
  Verdict on_packet(PacketThread& thread) override { return script_(thread); }

 private:
  Script script_;
};

struct BenchSwitch {
  explicit BenchSwitch(std::size_t port_count, const SwitchSettings& settings = {})
      : sent(port_count + 1), core{clock, frames, addressed(settings)} {
    for (std::size_t port = 1; port <= port_count; ++port) {
      core.attach(Port{port}, ports.emplace_back([this, port](Octets frame) {
        sent[port].push_back(std::move(frame));
      }));
    }
  }

  RootAggregator& add_job(const JobSettings& job, const MitigationSettings& mitigation) {
    if (aggregate == nullptr) aggregate = &core.load<Aggregate>(BridgeSettings{});
    RootAggregator& root = aggregate->add_job(job);
    Mitigation::install(root, mitigation);
    return root;
  }

  void run(const Scripted::Script& script) { core.load<Scripted>(script); }
  Chip& chip() { return core.chip(); }

  void receive(std::size_t port, const Octets& frame) {
    core.ingress().receive(Port{port}, frames.frame(frame));
    core.ingress().end_batch();
  }

  Packets take(std::size_t port) { return std::exchange(sent.at(port), {}); }
  [[nodiscard]] std::uint64_t dropped(std::string_view reason) const {
    return core.ledger().dropped.of(reason);
  }
  [[nodiscard]] std::uint64_t counted(const std::string& counter) const {
    return core.registry().counters().at(counter)->at(0);
  }
  [[nodiscard]] std::uint64_t xtxns() const { return core.timing()->usage().xtxns; }

  VirtualClock clock;
  FramePool frames;
  std::vector<Packets> sent;
  std::deque<CallbackPort> ports;
  Switch core;
  Aggregate* aggregate = nullptr;
};

}  // namespace triode::test
