// What a live switch's ports are connected to: interfaces, taps that it makes, and captures that
// play.
#pragma once

#include <set>

#include "triode/node/config/port_spec.hpp"
#include "triode/node/live/capture_port.hpp"
#include "triode/node/switch/switch_requests.hpp"
#include "triode/pcap_io/live/live_ports.hpp"
#include "triode/pcap_io/live/tap.hpp"

namespace triode {

class LiveSwitchPorts final : public PortProvider {
 public:
  // Throws an InputError if two of the first ports clash.
  LiveSwitchPorts(EventLoop& loop, FramePool& frames, std::optional<Io> io,
                  std::vector<PortSpec> first);

  // A signal during this wait ends the process at once, so it comes before anything is made.
  void await_interfaces(std::optional<Duration> patience) const;
  // The node must outlive any later call. Throws a RunError.
  void open(SwitchNode& node);
  // Call this once the program has loaded.
  void start();
  [[nodiscard]] std::string description() const;

  AddedPort add(AddPort& request) override;
  void remove(Port port) override;

  void collect_kernel_drops() { interfaces_.collect_kernel_drops(); }
  void remove_taps() { taps_.clear(); }

 private:
  void require_unused(const PortSpec& port) const;
  CapturePort& add_capture(const PortSpec& port, EmulatedPort& emulated);

  EventLoop& loop_;
  FramePool& frames_;
  SwitchNode* node_ = nullptr;
  std::map<Port, std::string> sources_;
  std::map<Port, std::shared_ptr<Tap>> taps_;
  std::set<std::string> removed_taps_;  // that may yet be deleted, in the background
  std::map<Port, CapturePort> captures_;
  LivePorts interfaces_;
};

}  // namespace triode
