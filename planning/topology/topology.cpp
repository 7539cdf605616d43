#include "triode/planning/topology/topology.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "triode/emu_core/time/quantities.hpp"
#include "triode/platform/formats/settings.hpp"

namespace triode {
namespace {

constexpr std::size_t hosts_in_a_subnet = 250;

void require_room(std::size_t count, std::size_t max, std::string_view things) {
  if (count >= max) throw InputError{fmt::format("a topology has at most {} {}", max, things)};
}

}  // namespace

NodeId Topology::add(Node node) {
  std::vector<NodeId>& same_kind = node.is_switch ? switches_ : hosts_;
  require_room(same_kind.size(), node.is_switch ? max_switches : max_hosts,
               node.is_switch ? "switches" : "hosts");
  const NodeId id{entries_.size()};
  if (!by_name_.emplace(node.name, id).second) {
    throw InputError{fmt::format("there is a node '{}' already", node.name)};
  }
  entries_.push_back({.node = std::move(node), .position = same_kind.size()});
  same_kind.push_back(id);
  return nodes_.emplace_back(id);
}

void Topology::connect(NodeId one, NodeId other, const LinkSettings& link) {
  require_room(cables_.size(), max_cables, "links");
  if (one == other) throw InputError{fmt::format("'{}' cannot be linked to itself", name(one))};
  if (!node(one).is_switch && !node(other).is_switch) {
    throw InputError{
        fmt::format("'{}' and '{}' are both hosts; put a switch between", name(one), name(other))};
  }
  for (const NodeId end : {one, other}) {
    if (!node(end).is_switch && !link_ends(end).empty()) {
      throw InputError{fmt::format("a host has one link, and '{}' has its own already, to '{}'",
                                   name(end), name(link_ends(end).front().peer))};
    }
    if (link_ends(end).size() >= max_ports) {
      throw InputError{fmt::format("'{}' has all of a switch's {} ports", name(end), max_ports)};
    }
  }
  std::vector<LinkEnd>& ones = entries_[one.value()].link_ends;
  std::vector<LinkEnd>& others = entries_[other.value()].link_ends;
  ones.push_back({.peer = other, .peer_port = Port{others.size() + 1}, .cable = cables_.size()});
  others.push_back({.peer = one, .peer_port = Port{ones.size()}, .cable = cables_.size()});
  cables_.push_back(link);
}

std::optional<NodeId> Topology::find(std::string_view name) const {
  const auto entry = by_name_.find(name);
  return entry != by_name_.end() ? std::optional{entry->second} : std::nullopt;
}

NodeId Topology::named(std::string_view name) const {
  if (const auto id = find(name)) return *id;
  const auto span_of = [&](const std::vector<NodeId>& nodes) {
    if (nodes.size() < 2) return nodes.empty() ? "none" : this->name(nodes.front());
    return fmt::format("{} to {}", this->name(nodes.front()), this->name(nodes.back()));
  };
  throw InputError{fmt::format("there is no node '{}'; the hosts are {}, and the switches {}", name,
                               span_of(hosts_), span_of(switches_))};
}

SwitchAddress Topology::address(NodeId id) const {
  const auto octet = [](std::size_t number) { return static_cast<std::uint8_t>(number); };
  const std::size_t at = position(id);
  const Ipv4Address ip = node(id).is_switch
                             ? Ipv4Address{{10, octet(at / 256), octet(at % 256), 254}}
                             : Ipv4Address{{10, 0, octet(at / hosts_in_a_subnet),
                                            octet((at % hosts_in_a_subnet) + 1)}};
  return {.ip = ip, .mac = MacAddress::derived_from(ip)};
}

std::optional<std::string> Topology::difference_from(const Topology& other) const {
  const auto counts = [](const Topology& each) {
    return fmt::format("{} hosts, {} switches and {} links", each.hosts_.size(),
                       each.switches_.size(), each.cables_.size());
  };
  if (counts(*this) != counts(other))
    return fmt::format("with {}, not {}", counts(*this), counts(other));
  for (const NodeId id : nodes_) {
    if (name(id) != other.name(id) || node(id).is_switch != other.node(id).is_switch) {
      return fmt::format("whose node {} is the {} '{}'", id.value() + 1,
                         node(id).is_switch ? "switch" : "host", name(id));
    }
    if (!std::ranges::equal(link_ends(id), other.link_ends(id), {}, &LinkEnd::peer,
                            &LinkEnd::peer)) {
      return fmt::format("in which '{}' has other links", name(id));
    }
    for (std::size_t port = 0; port < link_ends(id).size(); ++port) {
      const LinkEnd& own = link_ends(id)[port];
      const std::optional<BitRate> rate = cables_[own.cable].rate;
      if (rate == other.cables_[other.link_ends(id)[port].cable].rate) continue;
      return fmt::format("whose link from '{}' to '{}' has {}", name(id), name(own.peer),
                         rate ? to_string(*rate) : "no rate");
    }
  }
  return std::nullopt;
}

std::optional<std::size_t> Topology::cable_between(NodeId one, NodeId other) const {
  const auto link_end = std::ranges::find(link_ends(one), other, &LinkEnd::peer);
  return link_end != link_ends(one).end() ? std::optional{link_end->cable} : std::nullopt;
}

}  // namespace triode
