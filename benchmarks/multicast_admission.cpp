// Offers more result streams than a network can carry, and prints the share of the relaxation's
// bound that each method admits, over 20 networks or as many as its argument says.
// docs/results/planning.md has the table.

#include <fmt/format.h>

#include <numeric>

#include "triode/planning/multicast/sessions.hpp"
#include "triode/platform/formats/settings.hpp"

namespace triode::planning {
namespace {

constexpr std::size_t switches = 12;
constexpr std::size_t links_between_switches = 22;
constexpr std::size_t sessions_offered = 60;
constexpr std::size_t candidates = 4;
constexpr ByteSize packet{1250};

// A ring with chords. Switch k has the host `switches` + k, on a link that limits nothing.
Topology random_network(KeyedRng& rng, std::optional<std::size_t> copies) {
  Topology topology;
  for (std::size_t k = 0; k < 2 * switches; ++k) {
    topology.add({.name = fmt::format("n{}", k), .is_switch = k < switches, .copies = copies});
  }
  const LinkSettings link{.rate = BitRate{10'000'000'000}};
  for (std::size_t k = 0; k < switches; ++k)
    topology.connect(NodeId{k}, NodeId{(k + 1) % switches}, link);
  while (topology.cables().size() < links_between_switches) {
    const NodeId one{rng.below(switches)};
    const NodeId other{rng.below(switches)};
    if (one != other && !topology.cable_between(one, other)) topology.connect(one, other, link);
  }
  for (std::size_t k = 0; k < switches; ++k) topology.connect(NodeId{k}, NodeId{switches + k}, {});
  return topology;
}

// Each has three to six receivers, and takes from a fifth of `max_share` of a link up to it.
std::vector<MulticastSession> random_sessions(CostModel& model, double max_share, KeyedRng& rng) {
  std::vector<MulticastSession> sessions(sessions_offered);
  for (MulticastSession& session : sessions) {
    Job job{.workers = model.topology().hosts(), .packet = packet};
    rng.shuffle(job.workers);
    const NodeId source = model.rack_of(job.workers.back());
    job.workers.resize(3 + rng.below(4));
    const Seconds gap{1e-6 / rng.between(max_share / 5, max_share)};
    session = ResultRouter{model, job, source, LinkOccupancy{model.resources()}}.session(
        gap, candidates, {});
  }
  return sessions;
}

void print_row(double max_share, std::optional<std::size_t> copies, std::uint64_t cases) {
  std::array<std::vector<double>, 4> shares;
  double offered = 0;
  for (std::uint64_t seed = 1; seed <= cases; ++seed) {
    KeyedRng rng{seed};
    const Network network{random_network(rng, copies)};
    CostModel model{{.network = network, .seed = seed}};
    const std::vector<MulticastSession> sessions = random_sessions(model, max_share, rng);
    const LinkOccupancy empty{model.resources()};
    const auto online = [&](OnlineAdmission::Strictness strictness) {
      OnlineAdmission admission{empty, max_copies_in(sessions), strictness};
      Admissions admitted(sessions.size());
      std::ranges::transform(sessions, admitted.begin(),
                             [&](const MulticastSession& each) { return admission.admit(each); });
      return admitted;
    };
    const auto [known, bound] = admit_offline(sessions, empty, rng);
    const std::array all{known, online(OnlineAdmission::Strictness::lenient),
                         first_fit(sessions, empty), online(OnlineAdmission::Strictness::strict)};
    for (std::size_t i = 0; i < all.size(); ++i)
      shares.at(i).push_back(admitted_demand(sessions, all.at(i)) / bound);
    offered += admitted_demand(sessions, Admissions(sessions.size(), 0)) / bound;
  }
  fmt::print("| {:.0f} to {:.0f}% | {} | {:.2f} |", 20 * max_share, 100 * max_share,
             copies ? std::to_string(*copies) : "any", offered / static_cast<double>(cases));
  for (const std::vector<double>& each : shares) {
    fmt::print(" {:.3f} ({:.3f}) |",
               std::accumulate(each.begin(), each.end(), 0.0) / static_cast<double>(cases),
               std::ranges::min(each));
  }
  fmt::print("\n");
}

}  // namespace
}  // namespace triode::planning

int main(int count, char** arguments) try {
  const std::uint64_t cases =
      count > 1 ? triode::parse_number<std::uint64_t>(arguments[1], {1, 1000}) : 20;
  fmt::print(
      "| share of a link | copies | offered | `kmmt` | `omsm` | `first-fit` | `omsm-strict` |\n"
      "|---|---|---|---|---|---|---|\n");
  for (const double max_share : {0.15, 0.2, 0.3, 0.5})
    triode::planning::print_row(max_share, std::nullopt, cases);
  triode::planning::print_row(0.2, 16, cases);
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
