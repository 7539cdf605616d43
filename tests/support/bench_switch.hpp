// A real chip in virtual time, whose ports keep what they are sent.
#pragma once

#include <deque>
#include <functional>
#include <random>
#include <utility>
#include <vector>

#include "tests/support/packets.hpp"
#include "triode/aggregation/roles/aggregate.hpp"
#include "triode/chip/chip.hpp"
#include "triode/straggler/mitigation.hpp"

namespace triode::test {

// Parks threads at every XTXN, for a random time, so that they interleave.
class RandomTiming final : public XtxnTiming {
 public:
  RandomTiming(std::uint64_t seed, Duration longest)
      : random_{seed}, latency_{1, longest.count()} {}
  Duration latency(const Xtxn& /*xtxn*/) override { return Duration{latency_(random_)}; }

 private:
  std::mt19937_64 random_;
  std::uniform_int_distribution<Duration::rep> latency_;
};

class CallbackPort final : public PortDevice {
 public:
  explicit CallbackPort(std::function<void(Octets)> on_frame) : on_frame_{std::move(on_frame)} {}

  std::optional<DropReason> send(Frame frame) override {
    Octets bytes = frame.to_vector();
    if (frame.marks().checksum_unfinished) finish_checksum(bytes);
    on_frame_(std::move(bytes));
    return std::nullopt;
  }

 private:
  std::function<void(Octets)> on_frame_;
};

inline BridgeSettings addressed_bridge() {
  const Ipv4Address ip{{10, 0, 0, the_switch}};
  return {.address = SwitchAddress{.ip = ip, .mac = MacAddress::derived_from(ip)}};
}

struct BenchSwitch {
  explicit BenchSwitch(std::size_t port_count, const ChipSettings& settings = {})
      : sent(port_count + 1), chip{clock, frames, settings} {
    for (std::size_t port = 1; port <= port_count; ++port) {
      chip.attach(Port{port}, ports.emplace_back([this, port](Octets frame) {
        sent[port].push_back(std::move(frame));
      }));
    }
  }

  Root& add_job(const JobSettings& job, const MitigationSettings& mitigation) {
    if (aggregate == nullptr) aggregate = &chip.load<Aggregate>(addressed_bridge());
    Root& root = aggregate->add_job(job);
    Mitigation::install(chip, root, mitigation);
    return root;
  }

  void receive(std::size_t port, const Octets& frame) {
    chip.ingress().receive(Port{port}, frames.frame(frame));
    chip.ingress().end_batch();
  }

  Packets take(std::size_t port) { return std::exchange(sent.at(port), {}); }
  [[nodiscard]] std::uint64_t dropped(std::string_view reason) const {
    return chip.ledger().dropped.of(reason);
  }

  VirtualClock clock;
  FramePool frames;
  std::vector<Packets> sent;
  std::deque<CallbackPort> ports;
  Chip chip;
  Aggregate* aggregate = nullptr;
};

}  // namespace triode::test
