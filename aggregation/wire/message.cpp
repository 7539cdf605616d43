#include "triode/aggregation/wire/message.hpp"

#include <algorithm>

namespace triode {

std::size_t packet_size(std::size_t value_count) {
  return Ipv4View::min_size + UdpView::size + datagram_size(Format::full, value_count);
}

std::size_t max_block(std::size_t mtu) {
  const std::size_t overhead = packet_size(0);
  return mtu <= overhead ? 0 : std::min((mtu - overhead) / bytes_per_value, max_full_block);
}

}  // namespace triode
