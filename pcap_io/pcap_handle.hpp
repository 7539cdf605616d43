#pragma once

#include <memory>

struct pcap;

namespace triode {

struct ClosePcap {
  void operator()(pcap* handle) const;
};

using PcapHandle = std::unique_ptr<pcap, ClosePcap>;

}  // namespace triode
