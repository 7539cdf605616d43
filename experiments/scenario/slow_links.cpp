#include "triode/experiments/scenario/slow_links.hpp"

namespace triode {
namespace {

// A rank stands out if its worst link has so many marks, drops or losses, and so many times as many
// as the worst link of the best-placed rank. It must also be within that factor of the
// worst-placed.
constexpr std::uint64_t min_troubles = 64;
constexpr std::uint64_t weight_of_loss = 8;  // in marks, as what is sent again causes some
constexpr std::uint64_t min_contrast = 4;
// Being down, or lengthened, outweighs any count.
constexpr std::uint64_t weight_of_delay = std::uint64_t{1} << 50U;
constexpr std::uint64_t weight_of_outage = weight_of_delay * 2 * min_contrast;

struct LinkTrouble {
  std::uint64_t weight = 0;
  SlowLink link;
};

class TroubleFinder {
 public:
  TroubleFinder(const Scenario& scenario, const ScenarioOutcome& outcome)
      : scenario_{scenario}, topology_{scenario.topology()}, outcome_{outcome} {
    for (const ScenarioEvent& event : std::span{scenario.events}.first(outcome.events_done)) {
      if (!event.change) continue;
      const std::size_t cable = event.change->cable;
      if (!event.change->is_up) were_down_.insert(cable);
      if (event.change->link.delay > topology_.cables()[cable].delay) were_longer_.insert(cable);
    }
  }

  // On the way from the host to the root by one tree, and back by the other.
  [[nodiscard]] LinkTrouble worst_for(NodeId host, std::size_t rank, const JobRoles& roles) const {
    LinkTrouble worst;
    for (const planning::Tree* tree : {&roles.up, &roles.down}) {
      for (NodeId child = host; child != tree->root;) {
        const NodeId parent = child == host ? tree->parents[rank] : tree->relays.at(child);
        NodeId from = tree == &roles.up ? child : parent;
        for (const auto& hop : scenario_.network.path(from, from == child ? parent : child)) {
          LinkTrouble trouble = trouble_on(std::exchange(from, hop.peer), hop);
          if (trouble.weight > worst.weight) worst = std::move(trouble);
        }
        child = parent;
      }
    }
    return worst;
  }

 private:
  [[nodiscard]] LinkTotals totals_of(NodeId from, const Topology::LinkEnd& hop) const {
    const bool is_outbound = scenario_.has_firmware(from);
    const Port port =
        is_outbound ? topology_.link_end(hop.peer, hop.peer_port).peer_port : hop.peer_port;
    const PortReport& report =
        outcome_.switches.at(is_outbound ? from : hop.peer).ports.at(port.value() - 1);
    const auto& link = is_outbound ? report.link_out : report.link_in;
    return link ? link->totals.value_or(LinkTotals{}) : LinkTotals{};
  }

  [[nodiscard]] LinkTrouble trouble_on(NodeId from, const Topology::LinkEnd& hop) const {
    const auto found = [&](std::uint64_t weight, const char* cause) {
      return LinkTrouble{weight, {topology_.name(from), topology_.name(hop.peer), cause}};
    };
    if (were_down_.contains(hop.cable)) return found(weight_of_outage, "down");
    if (were_longer_.contains(hop.cable)) return found(weight_of_delay, "delay");
    const LinkTotals totals = totals_of(from, hop);
    const std::uint64_t congestion = totals.marks + totals.queue_drops;
    const std::uint64_t loss = weight_of_loss * totals.lost;
    return congestion >= loss ? found(congestion, "congestion") : found(loss, "loss");
  }

  const Scenario& scenario_;
  const Topology& topology_;
  const ScenarioOutcome& outcome_;
  std::set<std::size_t> were_down_;
  std::set<std::size_t> were_longer_;
};

}  // namespace

std::vector<std::optional<SlowLink>> slow_links_of(const Scenario& scenario, const ScenarioJob& job,
                                                   const JobRoles& roles,
                                                   const ScenarioOutcome& outcome) {
  const TroubleFinder finder{scenario, outcome};
  std::vector<LinkTrouble> worst(job.workers());
  for (std::size_t rank = 0; rank < worst.size(); ++rank)
    worst[rank] = finder.worst_for(job.hosts[rank], rank, roles);
  std::uint64_t bar =
      (min_contrast * std::ranges::min(worst, {}, &LinkTrouble::weight).weight) + min_troubles;
  for (const LinkTrouble& each : worst) {
    if (each.weight < weight_of_delay) bar = std::max(bar, each.weight / min_contrast);
  }
  std::vector<std::optional<SlowLink>> named(worst.size());
  for (std::size_t rank = 0; rank < worst.size(); ++rank) {
    if (worst[rank].weight >= bar) named[rank] = worst[rank].link;
  }
  return named;
}

}  // namespace triode
