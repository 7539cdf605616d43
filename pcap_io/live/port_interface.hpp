// A live port's cached state of its Linux interface, which its sending and receiving halves share.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>

#include "triode/emu_core/fabric/port.hpp"
#include "triode/pcap_io/live/interface_offloads.hpp"
#include "triode/pcap_io/live/segment_limits.hpp"

namespace triode {

class PortInterface {
 public:
  PortInterface(const InterfaceProbe& probe, Port port, std::string name)
      : probe_{probe}, port_{port}, name_{std::move(name)} {}

  // Asks the kernel again. Returns nothing if the interface is gone, and then keeps the old MTU and
  // offloads.
  std::optional<InterfaceState> refresh();
  // For a frame that seems too large: the netlink event for a raised MTU may not have arrived yet.
  void refresh_mtu();

  [[nodiscard]] const InterfaceProbe& probe() const { return probe_; }
  [[nodiscard]] Port port() const { return port_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  // Zero until the interface has been seen.
  [[nodiscard]] std::size_t mtu() const { return mtu_; }
  [[nodiscard]] const InterfaceOffloads& offloads() const { return offloads_; }
  [[nodiscard]] SegmentLimits& segment_limits() { return segment_limits_; }

  struct Advice {
    std::string cause;
    std::string cure;
  };
  void warn_once(DropReason reason, const std::function<Advice()>& explain);

 private:
  const InterfaceProbe& probe_;
  Port port_;
  std::string name_;
  std::size_t mtu_ = 0;
  InterfaceOffloads offloads_;
  SegmentLimits segment_limits_;
  std::set<std::string_view> warned_of_;
};

}  // namespace triode
