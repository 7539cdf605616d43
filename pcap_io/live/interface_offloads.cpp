#include "triode/pcap_io/live/interface_offloads.hpp"

#include <fmt/format.h>

#include "triode/pcap_io/live/ethtool.hpp"

namespace triode {

InterfaceOffloads InterfaceOffloads::of(const InterfaceProbe& probe, const InterfaceState& state) {
  const std::set<std::string> features = active_features(probe, state.name);
  const std::string driver = driver_of(probe, state.name).name;
  const bool is_paravirtual = driver == "virtio_net" || driver == "vif";
  const bool has_gro = features.contains("rx-gro");
  const bool has_lro = features.contains("rx-lro");
  const bool has_gro_list = has_gro && features.contains("rx-gro-list");
  return {.is_virtual = !state.kind.empty() || is_paravirtual,
          .merges = has_gro || has_lro || features.contains("rx-gro-hw"),
          .merges_udp = has_gro_list || (has_gro && features.contains("rx-udp-gro-forwarding")),
          .leaves_stale_checksums = has_gro_list || has_lro};
}

std::string cure_for_merged_frames(const InterfaceProbe& probe, const InterfaceState& state, Io io,
                                   bool is_tcp) {
  const InterfaceOffloads offloads = InterfaceOffloads::of(probe, state);
  const std::string here = fmt::format(
      "here, run `ethtool -K {} rx-gro-list off rx-udp-gro-forwarding off`", state.name);
  const std::string there =
      fmt::format("on the host behind it, run `ethtool -K {} {}`",
                  probe.name_of_peer(state).value_or("ITS_INTERFACE"),
                  is_tcp ? "tso off" : "tx-udp-segmentation off tx-sctp-segmentation off");

  std::string cure = offloads.merges_udp ? here : there;
  if (offloads.merges_udp && offloads.is_virtual) cure += ", and " + there;
  if (!offloads.merges_udp && !offloads.is_virtual) {
    cure = fmt::format("here, run `ethtool -K {} gro off lro off`", state.name);
  }
  return io == Io::raw || io == offloads.preferred_io() ? cure
                                                        : "leave out `--io pcap`; or, " + cure;
}

}  // namespace triode
