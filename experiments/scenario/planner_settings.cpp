#include "triode/experiments/scenario/planner_settings.hpp"

#include <fmt/format.h>

#include "triode/aggregation/roles/job.hpp"

namespace triode {
namespace {

constexpr std::string_view racks = "racks";

}  // namespace

PlannerSettings PlannerSettings::read(const Settings& file, const Topology& topology) {
  PlannerSettings settings;
  const std::string plan =
      file.text("plan").value_or(std::string{topology.switches().size() > 1 ? "dina" : racks});
  if (looks_like_a_path(plan)) {
    settings.source = file.path("plan").value_or("");
  } else if (plan != racks) {
    try {
      settings.source = choose(plan, algorithm_words);
    } catch (const InputError& error) {
      file.fail("plan", fmt::format("{} (or `racks`, or a plan as FILE.json)", error.what()));
    }
  }

  const Settings table = file.table("planner");
  table.allow_only(
      {"trees", "largest_window", "nodes", "switch", "cache", "transponders", "fibre_nodes"});
  settings.fibre_nodes =
      table.count("fibre_nodes", {1, 1'000'000'000}).value_or(settings.fibre_nodes);
  settings.uses_transponders = table.flag("transponders").value_or(true);
  planning::Options& options = settings.options;
  options.multicast = table.choice("trees", multicast_words);
  options.nodes = table.count("nodes", {1, 1'000'000'000}).value_or(options.nodes);
  options.cache = table.count("cache", {0, max_workers}).value_or(options.cache);
  options.only_switch = table.parsed("switch", [&](std::string_view name) {
    const NodeId node = topology.named(name);
    if (!topology.node(node).is_switch) throw InputError{fmt::format("'{}' is a host", name)};
    return node;
  });
  settings.largest_window = table.count("largest_window", {1, max_window});
  return settings;
}

std::string_view PlannerSettings::name() const {
  if (const auto* algorithm = std::get_if<planning::Algorithm>(&source))
    return word_for(*algorithm, algorithm_words);
  return std::holds_alternative<Racks>(source) ? racks : "file";
}

}  // namespace triode
