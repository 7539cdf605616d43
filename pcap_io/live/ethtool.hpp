// An interface's driver and offloads, under the names that ethtool shows.
#pragma once

#include <set>
#include <string>

#include "triode/pcap_io/live/interface.hpp"

namespace triode {

struct DriverInfo {
  std::string name;
  std::string bus;
};

// These two give nothing for an interface that is not there.
DriverInfo driver_of(const InterfaceProbe& probe, const std::string& interface);
std::set<std::string> active_features(const InterfaceProbe& probe, const std::string& interface);

// As `ethtool -K` does. Returns whether it was on. Throws a RunError.
bool turn_feature_off(const InterfaceProbe& probe, const std::string& interface,
                      const std::string& feature);

}  // namespace triode
