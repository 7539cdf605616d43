// A packet socket loses SCTP that a sender's offload has merged and, before Linux 6.2, UDP too.
// With those offloads off, the sender's kernel cuts the frames apart itself.
#pragma once

#include "triode/platform/formats/json_fields.hpp"

namespace triode {

class HostOffloads {
 public:
  // Finds out what this kernel's packet sockets can take, by trying in a network namespace of its
  // own. Throws a RunError.
  static HostOffloads for_packet_sockets();
  // Merged UDP does reach libpcap, where a program that knows its datagrams can cut it.
  static HostOffloads for_libpcap();

  // Turns off the unfit offloads of an interface in this namespace. Returns those that were on.
  // NOLINTNEXTLINE(modernize-use-nodiscard): only a report needs them
  std::vector<std::string> apply_to(const std::string& interface) const;

 private:
  std::vector<std::string> unfit_{"tx-sctp-segmentation"};
};

// The report of `triode lab prepare`.
struct PrepareReport {
  std::string interface;
  std::vector<std::string> turned_off;
  TRIODE_JSON_FIELDS(interface, turned_off)
};

PrepareReport prepare_interface(const std::string& interface);

}  // namespace triode
