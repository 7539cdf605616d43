#include "triode/pcap_io/live/port_interface.hpp"

#include <fmt/format.h>

#include "triode/emu_core/diagnostics.hpp"

namespace triode {

std::optional<InterfaceState> PortInterface::refresh() {
  auto state = probe_.state_of(name_);
  if (state) {
    mtu_ = state->mtu;
    offloads_ = InterfaceOffloads::of(probe_, *state);
  }
  return state;
}

void PortInterface::refresh_mtu() { mtu_ = probe_.mtu_of(name_).value_or(mtu_); }

void PortInterface::warn_once(DropReason reason, const std::function<Advice()>& explain) {
  if (!warned_of_.insert(reason.name()).second) return;
  const Advice advice = explain();
  log_warning(fmt::format("port {}: {}; such frames are dropped as {}. The cure: {}", port_.value(),
                          advice.cause, reason.name(), advice.cure));
}

}  // namespace triode
