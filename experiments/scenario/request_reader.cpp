#include "triode/experiments/scenario/request_reader.hpp"

#include "triode/experiments/scenario/fibre_reader.hpp"
#include "triode/experiments/scenario/limits.hpp"
#include "triode/experiments/scenario/topology_reader.hpp"

namespace triode {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_flows = 1024;
constexpr std::size_t max_chain = 32;

RequestFlow::OfModel read_model_call(const Settings& table, const Scenario& scenario) {
  const std::vector<PlacedModel>& placed = scenario.computing.models;
  const std::string name = table.text("model").value_or("");
  const auto node = read_node_name(table, "to", scenario.topology());
  const auto is_meant = [&](const PlacedModel& each) {
    return each.file.name == name && node.value_or(each.node) == each.node;
  };
  const auto matches = std::ranges::count_if(placed, is_meant);
  if (matches > 1) table.fail("to", "several switches have this model; name one");
  if (matches == 0) {
    table.fail("model", fmt::format("no [[model]]{} is named '{}'",
                                    node ? " of " + scenario.topology().name(*node) : "", name));
  }
  return {static_cast<std::size_t>(std::ranges::find_if(placed, is_meant) - placed.begin())};
}

photonics::RequestStream read_stream(const Settings& table, const RequestFlow& flow,
                                     const std::vector<photonics::Operation>& operations) {
  std::vector<std::string_view> names(operations.size());
  std::ranges::transform(operations, names.begin(),
                         [](const auto& each) { return std::string_view{each.name}; });
  photonics::RequestStream stream{
      .from = flow.from, .to = flow.to, .requests = flow.count, .interval = flow.interval};
  stream.chain = table.parsed_list("chain", [&](std::string_view name) {
    const auto found = std::ranges::find(names, name);
    if (found != names.end()) return static_cast<std::size_t>(found - names.begin());
    throw InputError{
        fmt::format("no [[operation]] is named '{}'; {}", name, suggestion(name, names))};
  });
  if (stream.chain.empty() || stream.chain.size() > max_chain) {
    table.fail("chain", fmt::format("give a list of 1 to {} operations", max_chain));
  }

  table.require({"values"});
  stream.values = {table.count("values", {1, max_stream_values}).value_or(1)};
  for (const std::size_t index : stream.chain) {
    const auto outputs = operations[index].outputs_for(stream.values.back());
    if (!outputs) {
      table.fail("chain", fmt::format("'{}' cannot take the {} values that reach it; see its "
                                      "`inputs` or its `pattern`",
                                      names[index], stream.values.back()));
    }
    stream.values.push_back(*outputs);
  }
  return stream;
}

RequestFlow read_flow(const Settings& table, Scenario& scenario) {
  table.allow_only({"from", "to", "model", "chain", "values", "count", "interval", "pattern",
                    "start", "deadline"});
  table.require({"from"});
  if (table.has("model") == table.has("chain")) table.fail("chain", "give either this or `model`");
  RequestFlow flow{.from = read_free_host(table, "from", scenario).value_or(NodeId{}),
                   .count = table.count("count", {1, 1'000'000}).value_or(100),
                   .interval = table.duration("interval", {1ns, 1h}).value_or(1ms),
                   .is_poisson = table.choice("pattern", arrival_words).value_or(true),
                   .start = table.duration("start", {0s, max_run}).value_or(0s),
                   .deadline = table.duration("deadline", {1us, max_run}).value_or(5s)};
  NetworkComputing& computing = scenario.computing;
  if (table.has("model")) {
    if (table.has("values")) table.fail("values", "the model sets this; remove it");
    const RequestFlow::OfModel call = read_model_call(table, scenario);
    flow.purpose = call;
    flow.to = computing.models[call.index].node;
  } else {
    flow.to = read_free_host(table, "to", scenario).value_or(flow.from);
    flow.purpose = RequestFlow::OfStream{computing.fibre.streams.size()};
    computing.fibre.streams.push_back(read_stream(table, flow, computing.fibre.operations));
  }
  if (!scenario.network.hops(flow.from, flow.to)) {
    table.fail("to",
               fmt::format("there is no way from '{}' to '{}'", scenario.topology().name(flow.from),
                           scenario.topology().name(flow.to)));
  }
  return flow;
}

}  // namespace

std::vector<PlacedModel> read_placed_models(const Settings& file, Topology& topology) {
  constexpr std::size_t max = photonics::LightningSettings::max_models;
  read_lightning(file.table("lightning"));
  std::vector<PlacedModel> placed;
  for (const Settings& table : file.tables("model")) {
    if (placed.size() == max)
      table.fail("path", fmt::format("a scenario has at most {} models", max));
    table.allow_only({"path", "name", "switch"});
    if (topology.switches().size() != 1) table.require({"switch"});
    const auto named = read_node_name(table, "switch", topology);
    PlacedModel model{.node = named ? *named : topology.switches().front(),
                      .file = ModelFile::read(table)};
    Node& node = topology.node(model.node);
    if (!node.is_switch) table.fail("switch", fmt::format("'{}' is a host", node.name));
    if (std::ranges::any_of(placed, [&](const PlacedModel& other) {
          return other.node == model.node && other.file.name == model.file.name;
        })) {
      table.fail("name", fmt::format("'{}' has a model '{}' already", node.name, model.file.name));
    }
    node.aggregates = false;
    placed.push_back(std::move(model));
  }
  return placed;
}

void read_requests(Scenario& scenario) {
  NetworkComputing& computing = scenario.computing;
  computing.fibre = read_fibre(scenario);
  std::vector<Settings> streams;
  for (const Settings& table : scenario.source.tables("request")) {
    if (computing.flows.size() == max_flows) {
      table.fail("from", fmt::format("a scenario has at most {} tables [[request]]", max_flows));
    }
    computing.flows.push_back(read_flow(table, scenario));
    if (table.has("chain")) streams.push_back(table);
  }
  try {
    computing.plan = plan_fibre(scenario.topology(), computing.fibre, scenario.planner.fibre_nodes);
  } catch (const photonics::NoRoute& error) {
    streams[error.stream()].fail("chain", error.what());
  } catch (const InputError& error) {
    scenario.source.fail("request", error.what());
  }
  if (const auto bound = computing.plan.lower_bound) {
    const double excess = (mean_latency(computing.fibre, computing.plan.routes) / *bound) - 1;
    scenario.warnings.push_back(fmt::format(
        "the operations' places are not proved the best: the mean latency may be up to {:.1f}% "
        "above the least. A higher planner.fibre_nodes searches longer",
        100 * excess));
  }
  for (const PlacedModel& each : computing.models) {
    if (auto warning = each.file.model->warning()) scenario.warnings.push_back(std::move(*warning));
  }
}

std::size_t max_packet_of(const NetworkComputing& computing) {
  std::size_t largest = 0;
  for (const auto& [node, file] : computing.models) {
    const std::size_t payload =
        std::max(photonics::Request::size_for(file.name, file.model->inputs()),
                 photonics::Answer::size_for(file.model->outputs()));
    largest = std::max(largest, Ipv4View::min_size + UdpView::size + payload);
  }
  for (const photonics::RequestStream& stream : computing.fibre.streams) {
    for (std::size_t stage = 0; stage < stream.values.size(); ++stage) {
      largest = std::max(largest, stream.packet_size(stage));
    }
  }
  return largest;
}

}  // namespace triode
