// The fibre planner's input: the sites that can compute, and the streams of requests that need
// them.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "triode/emu_core/net/headers.hpp"
#include "triode/photonics/fibre/operation.hpp"
#include "triode/planning/topology/topology.hpp"

namespace triode::photonics {

// A transponder on the link between two switches, or a server with the link to its switch. Both
// directions of the link share the site's slots and rate.
struct ComputeSite {
  NodeId one;
  NodeId other;  // the host, for a server
  bool is_server = false;
  std::set<Primitive> offers;
  std::optional<std::size_t> slots;  // how many different operations it can hold
  std::optional<BitRate> rate;       // of its input, in bits on the wire
  Duration latency{};                // of each operation
};

// Requests that all take one route. A request is at stage k when k operations are done.
struct RequestStream {
  [[nodiscard]] std::size_t packet_size(std::size_t stage) const {
    return Ipv4View::min_size + UdpView::size + ComputeRequest::size_for(values[stage]);
  }
  [[nodiscard]] double wire_bits(std::size_t stage) const {
    return 8 *
           static_cast<double>(size_on_the_wire(EthernetView::untagged_size + packet_size(stage)));
  }
  [[nodiscard]] double bits_a_second(std::size_t stage) const {
    return wire_bits(stage) / std::chrono::duration<double>{interval}.count();
  }

  NodeId from;
  NodeId to;
  std::vector<std::size_t> chain;   // of operations
  std::vector<std::size_t> values;  // in a packet, at each stage
  std::size_t requests = 1;
  Duration interval{};  // the mean
};

struct FibreProblem {
  // The stream's share of all requests.
  [[nodiscard]] double share_of(const RequestStream& stream) const {
    std::size_t all = 0;
    for (const RequestStream& each : streams) all += each.requests;
    return static_cast<double>(stream.requests) / static_cast<double>(all);
  }
  std::vector<Operation> operations;
  std::vector<ComputeSite> sites;
  std::vector<RequestStream> streams;
};

// Switches know nothing of operations. They forward each stage of a stream by a static route for
// this address, and the site that does an operation writes the next stage's.
constexpr MacAddress label_of(std::size_t stream, std::size_t stage) {
  const auto octet = [](std::size_t number) { return static_cast<std::uint8_t>(number); };
  return {{0x06, 0x00, 0x00, octet(stream >> 8U), octet(stream), octet(stage)}};
}

}  // namespace triode::photonics
