#include "triode/experiments/plans/drawing.hpp"

#include <fmt/ranges.h>

#include "triode/platform/system/process.hpp"

namespace triode {
namespace {

// With more links than this, the picture would be unreadable, so only those in use are drawn.
constexpr std::size_t max_idle_links = 200;
// With more hosts than this, those of a rack are drawn as one.
constexpr std::size_t max_hosts_apart = 16;
// In inches.
constexpr double max_width = 9;
constexpr double width_of_letter = 0.075;
constexpr double height_of_line = 0.17;
constexpr double between_tiers = 0.55;
constexpr Duration max_layout_time = std::chrono::minutes{5};

// The Okabe-Ito palette, which readers with any kind of colour blindness can tell apart.
constexpr std::array colours{"#0072B2", "#D55E00", "#009E73", "#CC79A7",
                             "#E69F00", "#56B4E9", "#000000"};

// Writes a plan as DOT. Node names have no special characters, so they are quoted but not escaped.
class Drawing {
 public:
  explicit Drawing(const ScenarioPlan& planned)
      : planned_{planned}, topology_{planned.scenario.topology()} {}

  std::string text() {
    text_ = fmt::format(
        "digraph plan {{\n"
        "  graph [layout=neato, size=\"7,9\", outputorder=edgesfirst, fontname=Helvetica, "
        "fontsize=11, labelloc=t, label=\"{}: {:.4g} ms, {:.6g} MB on links\\n"
        "solid: contributions; dashed: results, where they take another way\"]\n"
        "  node [fontname=Helvetica, fontsize=10, style=filled, fillcolor=white, margin=0.04, "
        "width=0.3, height=0.25]\n"
        "  edge [arrowsize=0.6]\n",
        word_for(planned_.algorithm, algorithm_words), 1e3 * planned_.plan.forecast.longest.count(),
        static_cast<double>(planned_.plan.forecast.load.bytes) / 1e6);
    draw_links();
    draw_tiers();
    for (std::size_t j = 0; j < planned_.plan.jobs.size(); ++j) draw_trees(j);
    return text_ + "}\n";
  }

 private:
  void draw_links() {
    const std::vector<ByteSize>& loads = planned_.plan.forecast.link_loads;
    const auto is_idle = [&](std::size_t link) {
      return loads[link] == ByteSize{} && loads[link + 1] == ByteSize{};
    };
    std::vector<std::size_t> links;
    for (std::size_t link = 0; link < loads.size(); link += 2) {
      if (is_idle(link) && topology_.cables().size() > max_idle_links) continue;
      links.push_back(link);
      const auto [one, other] = planned_.model.ends_of(planning::Resource{link});
      for (const NodeId node : {one, other}) shown_[stand_in_for(node)].insert(node);
    }
    // Those in use come last, and so lie on top.
    std::ranges::sort(links, {}, [&](std::size_t link) { return std::pair{!is_idle(link), link}; });
    for (const std::size_t link : links) {
      const auto [one, other] = planned_.model.ends_of(planning::Resource{link});
      draw_edge(one, other, fmt::format("dir=none, color={}", is_idle(link) ? "gray90" : "gray60"));
    }
  }

  // The node itself, or the first host of its rack.
  [[nodiscard]] NodeId stand_in_for(NodeId node) const {
    const auto is_plain_host = [&](NodeId each) {
      return !topology_.node(each).is_switch && roles_of(each).empty();
    };
    if (hosts_.size() <= max_hosts_apart || !is_plain_host(node)) return node;
    for (const auto& end : topology_.link_ends(topology_.link_ends(node).front().peer)) {
      if (is_plain_host(end.peer)) return end.peer;
    }
    return node;
  }

  [[nodiscard]] std::vector<std::string> roles_of(NodeId node) const {
    std::vector<std::string> lines;
    for (const auto& [id, roles] : roles_) {
      if (!roles.has_role(node)) continue;
      std::string role = roles.up.relays.contains(node) ? "partial" : "copier";
      if (node == roles.root()) role = fmt::format("root, window {}", roles.window);
      lines.push_back(roles_.size() > 1 ? fmt::format("job {}: {}", id.value(), role) : role);
    }
    return lines;
  }

  [[nodiscard]] std::vector<std::string> label_of(NodeId node) const {
    const std::set<NodeId>& members = shown_.at(node);
    std::vector<std::string> lines = roles_of(node);
    lines.insert(lines.begin(), topology_.name(*members.begin()));
    if (members.size() > 1) lines.front() += fmt::format(" +{}", members.size() - 1);
    return lines;
  }

  // A tier has the nodes that are as far from the nearest host. One that is too wide for the page
  // is staggered over several rows, which keeps each node above its own part of the fabric.
  void draw_tiers() {
    struct Tier {
      std::vector<NodeId> nodes;
      double pitch = 0;
      double height = 0;
      [[nodiscard]] double width() const { return pitch * static_cast<double>(nodes.size()); }
    };
    std::map<std::size_t, Tier> tiers;
    double width = 0;
    for (const auto& [node, members] : shown_) {
      std::size_t hops = topology_.size();
      for (const NodeId host : hosts_)
        hops = std::min(hops, planned_.scenario.network.hops(node, host).value_or(hops));
      Tier& tier = tiers[hops];
      tier.nodes.push_back(node);
      const std::vector<std::string> label = label_of(node);
      for (const std::string& line : label)
        tier.pitch = std::max(tier.pitch, width_of_letter * static_cast<double>(line.size() + 4));
      tier.height = std::max(tier.height, height_of_line * static_cast<double>(label.size() + 1));
      width = std::clamp(tier.width(), width, max_width);
    }
    double bottom = 0;
    for (const auto& [hops, tier] : tiers) {
      const auto rows = static_cast<std::size_t>(std::ceil(tier.width() / width));
      for (std::size_t i = 0; i < tier.nodes.size(); ++i) {
        draw_node(tier.nodes[i],
                  width * (static_cast<double>(i) + 0.5) / static_cast<double>(tier.nodes.size()),
                  bottom + (tier.height * static_cast<double>(i % rows)));
      }
      bottom += (tier.height * static_cast<double>(rows)) + between_tiers;
    }
  }

  void draw_node(NodeId node, double x, double y) {
    const bool is_a_root =
        std::ranges::any_of(roles_, [&](const auto& job) { return job.second.root() == node; });
    text_ += fmt::format("  \"{}\" [label=\"{}\", pos=\"{:.2f},{:.2f}!\", shape=box{}{}{}]\n",
                         topology_.name(node), fmt::join(label_of(node), "\\n"), x, y,
                         topology_.node(node).is_switch ? "" : ", style=\"filled,rounded\"",
                         roles_of(node).empty() ? "" : ", fillcolor=\"#FFF3C4\"",
                         is_a_root ? ", penwidth=2.5" : "");
  }

  void draw_trees(std::size_t j) {
    const JobRoles& roles = planned_.plan.jobs[j];
    const std::vector<NodeId>& hosts = planned_.scenario.jobs[j].hosts;
    const std::string style =
        fmt::format("color=\"{}\", penwidth=1.4", colours.at(j % colours.size()));
    std::set<std::pair<NodeId, NodeId>> upward;
    roles.up.for_each_edge(hosts, [&](NodeId child, NodeId parent) {
      upward.emplace(child, parent);
      draw_edge(child, parent, style);
    });
    roles.down.for_each_edge(hosts, [&](NodeId child, NodeId parent) {
      if (!upward.contains({child, parent})) draw_edge(parent, child, style + ", style=dashed");
    });
  }

  void draw_edge(NodeId from, NodeId to, std::string_view style) {
    const std::string line =
        fmt::format("  \"{}\" -> \"{}\" [{}]\n", topology_.name(stand_in_for(from)),
                    topology_.name(stand_in_for(to)), style);
    if (edges_.insert(line).second) text_ += line;
  }

  const ScenarioPlan& planned_;
  const Topology& topology_;
  Roles roles_ = planned_.roles();
  std::vector<NodeId> hosts_ = topology_.hosts();
  std::map<NodeId, std::set<NodeId>> shown_;  // and the nodes that each stands for
  std::set<std::string> edges_;
  std::string text_;
};

bool is_dot(const std::filesystem::path& file) {
  return file.extension() == ".dot" || file.extension() == ".gv";
}

}  // namespace

void require_drawable(const std::filesystem::path& file) {
  const std::filesystem::path format = file.extension();
  if (is_dot(file) || format == ".svg" || format == ".png" || format == ".pdf") return;
  throw InputError{fmt::format(
      "--draw: give a name that ends in .svg, .png, .pdf or .dot, not '{}'", file.string())};
}

std::string drawing_of(const ScenarioPlan& planned, const std::filesystem::path& file) {
  std::string text = Drawing{planned}.text();
  if (is_dot(file)) return text;
  const MemoryFile source{text};
  const SignalGuard signals;
  ProcessCommand command{
      .arguments = {"dot", "-T" + file.extension().string().substr(1), source.path()},
      .passes_on = &source.descriptor()};
  if (file.extension() == ".png") command.arguments.emplace_back("-Gdpi=200");
  try {
    return Process{command, signals}.finish(max_layout_time);
  } catch (const RunError& error) {
    throw RunError{
        fmt::format("cannot draw {}: {}; it takes the package graphviz, which a .dot file does not",
                    file.string(), error.what())};
  }
}

}  // namespace triode
