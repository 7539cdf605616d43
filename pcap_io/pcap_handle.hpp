// An owning pointer to a libpcap handle.
#pragma once

#include <pcap/pcap.h>

#include <memory>

namespace triode {

struct ClosePcap {
  void operator()(pcap* handle) const { pcap_close(handle); }
};

using PcapHandle = std::unique_ptr<pcap, ClosePcap>;

}  // namespace triode
