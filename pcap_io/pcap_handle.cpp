#include "triode/pcap_io/pcap_handle.hpp"

#include <pcap/pcap.h>

namespace triode {

void ClosePcap::operator()(pcap* handle) const { pcap_close(handle); }

}  // namespace triode
