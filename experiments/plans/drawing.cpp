#include "triode/experiments/plans/drawing.hpp"

#include "triode/platform/system/process.hpp"

namespace triode {
namespace {

// With more links than this, `dot` takes minutes and the picture is unreadable, so only the links
// in use are drawn.
constexpr std::size_t max_idle_links = 200;
constexpr Duration patience = std::chrono::minutes{5};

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
        "  graph [fontname=Helvetica, ranksep=0.9, labelloc=t, label=\"{}: {:.4g} ms, {:.4g} MB on "
        "links\\n"
        "solid: contributions; dashed: results, where they take another way\"]\n"
        "  node [fontname=Helvetica, fontsize=11, style=filled, fillcolor=white]\n",
        word_for(planned_.algorithm, algorithm_words), 1e3 * planned_.plan.forecast.longest.count(),
        static_cast<double>(planned_.plan.forecast.load.bytes) / 1e6);
    draw_links();
    for (const NodeId node : shown_) draw_node(node);
    for (std::size_t j = 0; j < planned_.plan.jobs.size(); ++j) draw_trees(j);
    return text_ + "}\n";
  }

 private:
  // `dot` puts the tail of an edge above its head, so each link points toward the hosts.
  void draw_links() {
    const auto height = [&](NodeId node) {
      std::size_t hops = topology_.size();
      for (const NodeId host : topology_.hosts()) {
        hops = std::min(hops, planned_.scenario.network.hops(node, host).value_or(hops));
      }
      return std::pair{hops, node};
    };
    const std::vector<ByteSize>& loads = planned_.plan.forecast.link_loads;
    for (std::size_t link = 0; link < loads.size(); link += 2) {
      const bool is_idle = loads[link] == ByteSize{} && loads[link + 1] == ByteSize{};
      if (is_idle && topology_.cables().size() > max_idle_links) continue;
      auto [upper, lower] = planned_.model.ends_of(planning::Resource{link});
      if (height(upper) < height(lower)) std::swap(upper, lower);
      shown_.insert({upper, lower});
      draw_edge(upper, lower, fmt::format("dir=none, color={}", is_idle ? "gray90" : "gray60"));
    }
  }

  void draw_node(NodeId node) {
    std::string label = topology_.name(node);
    bool is_a_root = false;
    for (const auto& [id, roles] : roles_) {
      if (!roles.has_role(node)) continue;
      is_a_root = is_a_root || node == roles.root();
      std::string role = roles.up.relays.contains(node) ? "partial" : "copier";
      if (node == roles.root()) role = fmt::format("root, window {}", roles.window);
      label += fmt::format("\\njob {}: {}", id.value(), role);
    }
    const bool has_a_role = label != topology_.name(node);
    text_ +=
        fmt::format("  \"{}\" [label=\"{}\", shape={}{}{}]\n", topology_.name(node), label,
                    topology_.node(node).is_switch ? "box" : "ellipse",
                    has_a_role ? ", fillcolor=\"#FFF3C4\"" : "", is_a_root ? ", penwidth=2.5" : "");
  }

  void draw_trees(std::size_t j) {
    const JobRoles& roles = planned_.plan.jobs[j];
    const std::vector<NodeId>& hosts = planned_.scenario.jobs[j].hosts;
    const std::string style =
        fmt::format("color=\"{}\", penwidth=1.6, constraint=false", colours.at(j % colours.size()));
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
    text_ +=
        fmt::format("  \"{}\" -> \"{}\" [{}]\n", topology_.name(from), topology_.name(to), style);
  }

  const ScenarioPlan& planned_;
  const Topology& topology_;
  Roles roles_ = planned_.roles();
  std::set<NodeId> shown_;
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
  const Command command{
      .arguments = {"dot", "-T" + file.extension().string().substr(1), source.path()},
      .passes_on = &source.descriptor()};
  try {
    return Process{command, signals}.finish(patience);
  } catch (const RunError& error) {
    throw RunError{
        fmt::format("cannot draw {}: {}; it takes the package graphviz, which a .dot file does not",
                    file.string(), error.what())};
  }
}

}  // namespace triode
