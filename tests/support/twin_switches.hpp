// Two switches that get the same traffic. One takes bursts, and the other gives each packet a
// thread.
#pragma once

#include <map>
#include <string>

#include "tests/support/bench_switch.hpp"
#include "tests/support/check.hpp"

namespace triode::test {

// It takes merged datagrams, as a live port does, and cuts them as the kernel would.
class MergingPort final : public PortDevice {
 public:
  Refused send(Frame frame) override {
    keep(frame.to_vector());
    return std::nullopt;
  }
  [[nodiscard]] bool takes_merged(std::size_t /*packet_size*/) const override { return true; }
  Refused send_merged(Segments datagrams) override {
    const std::size_t size = datagrams.segment_size();
    const Octets merged = std::move(datagrams).take_uncut().to_vector();
    const Bytes headers = Bytes{merged}.first(udp_payload_offset);
    CHECK(number_at(merged, 16, 2) == merged.size() - 14);
    for (std::size_t at = headers.size(); at < merged.size(); at += size) {
      Octets datagram{headers.begin(), headers.end()};
      std::ranges::copy(Bytes{merged}.subspan(at, size), std::back_inserter(datagram));
      keep(std::move(datagram));
      ++merged_datagrams;
    }
    return std::nullopt;
  }

  // By their destination's MAC address. The fields that the kernel fills in are zero.
  std::map<Octets, Packets> sent;
  std::size_t merged_datagrams = 0;

 private:
  void keep(Octets frame) {
    if (frame.size() >= udp_payload_offset) {
      for (const std::size_t field : {16U, 18U, 24U, 38U, 40U}) frame[field] = frame[field + 1] = 0;
    }
    sent[Octets(frame.begin(), frame.begin() + 6)].push_back(frame);
  }
};

struct Twin {
  Twin(std::size_t port_count, SwitchSettings settings, bool takes_bursts)
      : ports(port_count), core{clock, frames, with_bursts(std::move(settings), takes_bursts)} {
    for (std::size_t i = 0; i < port_count; ++i) core.attach(Port{i + 1}, ports[i]);
  }

  static SwitchSettings with_bursts(SwitchSettings settings, bool takes_bursts) {
    settings.takes_bursts = takes_bursts;
    settings.is_quiet = true;
    return settings;
  }

  // A record that is shown as its bytes may have padding, which holds anything.
  static bool is_raw(const DisplayValue& value) {
    const auto* text = std::get_if<std::string>(&value);
    return text != nullptr && text->find_first_not_of("0123456789abcdef") == std::string::npos;
  }

  // The ledger, the counters, and every slot that is shown as a number or in words.
  [[nodiscard]] std::map<std::string, DisplayValue> state() const {
    const Ledger& ledger = core.ledger();
    std::map<std::string, DisplayValue> all{
        {"in", ledger.frames_in}, {"forwarded", ledger.forwarded}, {"consumed", ledger.consumed}};
    all.insert(ledger.dropped.by_reason().begin(), ledger.dropped.by_reason().end());
    for (const auto& [name, counter] : core.registry().counters()) all[name] = counter->at(0);
    for (const auto& [name, table] : core.registry().tables()) {
      for (std::size_t slot = 0; slot < table->capacity(); ++slot) {
        if (const auto shown = table->show_slot(slot); shown && !is_raw(shown->value))
          all[name + "/" + std::to_string(slot)] = shown->value;
      }
    }
    return all;
  }

  VirtualClock clock;
  FramePool frames;
  std::deque<MergingPort> ports;
  Switch core;
};

struct TwinSwitches {
  explicit TwinSwitches(std::size_t port_count, const SwitchSettings& settings = {})
      : bursts{port_count, settings, true}, singles{port_count, settings, false} {}

  void for_both(const std::invocable<Twin&> auto& action) {
    action(bursts);
    action(singles);
  }

  // These two add to the batch.
  void receive(Port port, const Packets& packets) {
    for_both([&](Twin& twin) { receive_at(twin, port, packets); });
  }
  // The switch that takes bursts gets the payloads merged into one frame.
  void receive_merged(Port port, std::uint8_t from, std::uint8_t to, const Packets& payloads) {
    Octets all;
    Packets each;
    for (const Octets& payload : payloads) {
      all = joined({all, payload});
      each.push_back(udp_frame(from, to, payload, Sum::unfinished));
    }
    receive_at(singles, port, each);
    Frame merged = bursts.frames.frame(udp_frame(from, to, all, Sum::unfinished));
    const TransportHeader udp = present(TransportHeader::find(merged));
    bursts.core.ingress().receive_merged(
        port, {bursts.frames, std::move(merged), udp, payloads.front().size()});
  }
  void end_batch() {
    for_both([](Twin& twin) { twin.core.ingress().end_batch(); });
  }

  // Checks what has been sent since the last call.
  void require_same_frames() {
    for (std::size_t i = 0; i < bursts.ports.size(); ++i) {
      const bool are_same =
          std::exchange(bursts.ports[i].sent, {}) == std::exchange(singles.ports[i].sent, {});
      REQUIRE(are_same);
    }
  }
  void require_same_state() const {
    const bool are_same = bursts.state() == singles.state();
    REQUIRE(are_same);
    REQUIRE(bursts.core.ledger().in_flight() == 0);
  }

  Twin bursts;
  Twin singles;

 private:
  static void receive_at(Twin& twin, Port port, const Packets& packets) {
    for (const Octets& packet : packets)
      twin.core.ingress().receive(port, twin.frames.frame(packet));
  }
};

}  // namespace triode::test
