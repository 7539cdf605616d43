#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>

#include "triode/emu_core/fabric/port.hpp"
#include "triode/pcap_io/live/interface_offloads.hpp"
#include "triode/pcap_io/live/segment_limits.hpp"

namespace triode {

// The interface of a live port, as the port last saw it.
class PortInterface {
 public:
  PortInterface(const InterfaceProbe& probe, Port port, std::string name)
      : probe_{probe}, port_{port}, name_{std::move(name)} {}

  // Nothing, if it is not there. Its MTU and offloads are then kept as they were.
  std::optional<InterfaceState> look_again();
  // For a frame that seems too large: the news of a raised MTU may still be on its way.
  void read_mtu_again();

  [[nodiscard]] const InterfaceProbe& probe() const { return probe_; }
  [[nodiscard]] Port port() const { return port_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  // Zero until it has been seen.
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
