#include <functional>

#include "tests/support/check.hpp"
#include "tests/support/fabrics.hpp"
#include "triode/emu_core/diagnostics.hpp"
#include "triode/planning/roles/nearest.hpp"
#include "triode/planning/roles/search.hpp"

namespace triode::test {
namespace {

using namespace planning;
using enum Algorithm;

constexpr std::array baselines{greedy, atp, switchml, server, nearest};

doctest::Approx about(double value) { return doctest::Approx{value}.epsilon(1e-7); }
double microseconds(Seconds time) { return time.count() * 1e6; }

//   w0, w1 - A --+
//   w2, w3 - B --+-- X
//        h - C --+
struct ThreeRacks {
  explicit ThreeRacks(std::uint64_t slots_at_a = 32, std::uint64_t slots_at_x = 16) {
    const auto box = [&](const char* name, std::uint64_t slots, std::optional<NodeId> above) {
      return add_node(topology,
                      {name, true, slots > 0, ByteSize{slots * slot_bytes}, {gigabits(40), 1us}},
                      above, link);
    };
    x = box("X", slots_at_x, {});
    a = box("A", slots_at_a, x);
    b = box("B", 16, x);
    h = add_node(topology, {.name = "h", .aggregation = {gigabits(5), 10us}}, box("C", 0, x), link);
    add_job({a, a, b, b}, 1000);
  }

  void add_job(std::vector<NodeId> racks, std::uint64_t blocks) {
    for (NodeId& place : racks) place = add_node(topology, {}, place, link);
    jobs.push_back(job_on(racks, h, blocks));
  }

  Plan plan(Algorithm algorithm, const Options& options = {}) {
    model.reset();
    model = std::make_unique<CostModel>(PlanningProblem{network.emplace(topology), jobs, 64});
    return make_plan(*model, algorithm, options);
  }

  LinkSettings link{.rate = gigabits(10), .queue = mebibytes(32), .delay = 2us};
  Topology topology;
  NodeId x, a, b, h;
  std::vector<Job> jobs;
  std::optional<Network> network;
  std::unique_ptr<CostModel> model;
};

// Every tree of two levels.
std::vector<Tree> all_trees(const CostModel& model, const Job& job) {
  const std::vector<NodeId> switches = model.aggregators_for(job);
  std::vector<NodeId> roots = switches;
  roots.push_back(present(job.server));
  std::vector<Tree> trees;
  for (const NodeId root : roots) {
    const std::vector<NodeId>& choices = root == job.server ? roots : switches;
    std::vector<NodeId> parents;
    const std::function<void()> extend = [&] {
      if (parents.size() == job.workers.size()) {
        trees.push_back(Tree::two_level(root, parents));
        return;
      }
      for (const NodeId parent : choices) {
        parents.push_back(parent);
        extend();
        parents.pop_back();
      }
    };
    extend();
  }
  return trees;
}

TEST_CASE("the evaluator gives the times that were worked out by hand") {
  struct Row {
    std::size_t window;
    double round_trip, gap, time;
    std::string limit;
    std::uint64_t kilobytes, at_server;
  };
  ThreeRacks racks;
  const auto check = [&](const Plan& plan, const Row& row) {
    const JobForecast& job = plan.forecast.jobs.at(0);
    CHECK(plan.jobs.at(0).window == row.window);
    CHECK(microseconds(job.round_trip) == about(row.round_trip));
    CHECK(microseconds(job.gap) == about(row.gap));
    CHECK(microseconds(job.time) == about(row.time));
    CHECK((job.bottlenecks.empty() ? "window" : racks.model->name_of(job.bottlenecks[0])) ==
          row.limit);
    CHECK(plan.forecast.load.bytes == 1000 * row.kilobytes);
    CHECK(plan.forecast.server_load.bytes == 1000 * row.at_server);
  };
  check(racks.plan(server), {64, 45, 8, 8037, "adder of h", 40'000, 5000});
  check(racks.plan(atp), {16, 40.25, 4, 4036.25, "adder of h", 25'000, 2500});
  check(racks.plan(switchml, {.only_switch = racks.a}),
        {16, 21.25, 2, 2019.25, "link B to X", 20'000, 0});
  check(racks.plan(dina), {16, 21, 1.3125, 1332.1875, "window", 15'000, 0});
  racks.jobs[0].tree = Tree::two_level(racks.x, {racks.a, racks.a, racks.b, racks.b});
  check(racks.plan(dina), {8, 14.75, 1.84375, 1856.65625, "window", 15'000, 0});
}

TEST_CASE("`dina` and `exact` find the only optimum of the example's 499 trees") {
  ThreeRacks racks;
  const Tree best = Tree::two_level(racks.a, {racks.a, racks.a, racks.b, racks.b});
  CHECK(racks.plan(exact).jobs[0].up == best);
  const Plan plan = racks.plan(dina);
  CHECK(plan.jobs[0].up == best);
  CHECK(microseconds(present(plan.proof).min_streaming) == doctest::Approx{1218.64}.epsilon(1e-5));

  const std::vector<Tree> trees = all_trees(*racks.model, racks.jobs[0]);
  CHECK(trees.size() == 499);
  for (const Tree& tree : trees) {
    const Seconds time = present(LocalSearch{*racks.model, {tree}}.score()).streaming;
    CHECK((microseconds(time) < 1312.51) == (tree == best));
  }
}

TEST_CASE("the example's variants") {
  for (const Algorithm algorithm : {dina, exact}) {
    ThreeRacks swapped{16, 32};
    const Plan one = swapped.plan(algorithm);
    CHECK(one.jobs[0].up ==
          Tree::two_level(swapped.x, {swapped.a, swapped.a, swapped.b, swapped.b}));
    CHECK(one.jobs[0].window == 16);
    CHECK(microseconds(one.forecast.longest) == about(1013.75));

    ThreeRacks shared;
    shared.add_job({shared.a, shared.b}, 500);
    const Plan two = shared.plan(algorithm);
    CHECK(microseconds(two.forecast.streaming) == about(1500));
    CHECK(two.forecast.load.bytes == 20'000'000);
    CHECK(
        (two.jobs[0].root() == shared.a && two.jobs[0].window == 16 && two.jobs[0].gap == 1500ns));
    CHECK((two.jobs[1].root() == shared.x && two.jobs[1].window == 8 && two.jobs[1].gap == 3us));
    CHECK(microseconds(two.forecast.jobs[0].time) == about(1519.5));
    CHECK(microseconds(two.forecast.jobs[1].time) == about(1510.5));
  }
}

TEST_CASE("a job that fits nowhere is refused, and a window that was given is kept") {
  ThreeRacks racks;
  racks.jobs[0].window = 24;
  CHECK(racks.plan(dina).jobs[0].window == 24);
  racks.jobs[0].server.reset();
  check_mentions(error_from<InputError>([&] { return racks.plan(dina); }),
                 "memory: with a window of 24, its root needs 48000 bytes, and the most that is "
                 "free is 32000, at 'A'");
}

// Two jobs under three switches, few enough to try every plan.
Topology small_case(KeyedRng& rng, std::vector<Job>& jobs) {
  Topology topology;
  const auto any_link = [&] {
    return LinkSettings{.rate = gigabits(10U << rng.below(2)), .delay = 1us * (1 + rng.below(4))};
  };
  for (std::size_t k = 0; k < 3; ++k) {
    const Node box{.is_switch = true,
                   .memory = ByteSize{slot_bytes * (4U << rng.below(4))},
                   .aggregation = {gigabits(20U << rng.below(2)), 1us}};
    add_node(topology, box, k > 0 ? std::optional{NodeId{rng.below(k)}} : std::nullopt, any_link());
  }
  const auto add_host = [&](AggregationSpeed aggregation) {
    return add_node(topology, {.aggregation = aggregation}, NodeId{rng.below(3)}, any_link());
  };
  const NodeId host = add_host({gigabits(10), 10us});
  jobs = {job_on({add_host({}), add_host({}), add_host({})}, host, 1000),
          job_on({add_host({}), add_host({})}, host, 300U << rng.below(3))};
  return topology;
}

TEST_CASE("bound <= exact = brute force <= dina <= each baseline, and memory is never overbooked") {
  for (std::uint64_t seed = 1; seed <= 8; ++seed) {
    CAPTURE(seed);
    KeyedRng rng{seed};
    std::vector<Job> jobs;
    const Network network{small_case(rng, jobs)};
    CostModel model{{network, jobs, 32, seed}};
    LocalSearch brute{
        model, {Tree::flat(present(jobs[0].server), 3), Tree::flat(present(jobs[0].server), 2)}};
    PlanScore best = present(brute.score());
    for (const Tree& first : all_trees(model, jobs[0])) {
      LocalSearch search{model, {first, brute.trees()[1]}};
      for (const Tree& second : all_trees(model, jobs[1]))
        search.offer(1, second, PlanScore::Objective::load);
      if (present(search.score()).beats(best)) best = present(search.score());
    }

    // From the worst start, so that the solver has all the work to do.
    const SolverResult solved = planning::exact(model, brute.trees(), 100'000);
    const PlanScore found = present(LocalSearch{model, solved.trees}.score());
    CHECK(!solved.proof.has_stopped);
    CHECK(microseconds(found.streaming) == about(microseconds(best.streaming)));
    CHECK(found.load == about(best.load));

    const Plan plan = make_plan(model, dina);
    CHECK(present(plan.proof).min_streaming <= best.streaming * (1 + 1e-6));
    CHECK(plan.forecast.streaming <= 1.2 * best.streaming);
    CHECK(make_plan(model, dina).jobs == plan.jobs);
    for (const Algorithm algorithm : baselines) {
      const Plan other = make_plan(model, algorithm);
      CHECK(plan.forecast.streaming <= other.forecast.streaming * (1 + rounding));
      for (const Plan* each : {&plan, &other}) {
        FreeMemory free{network.topology()};
        for (const JobRoles& roles : each->jobs) {
          for (const auto& [node, bytes] : roles.memory) CHECK(free.take(node, bytes, 1));
        }
      }
    }
  }
}

TEST_CASE("`nearest` on one switch gives the times and loads that were worked out by hand") {
  Topology topology;
  const NodeId centre = add_node(topology, {.is_switch = true}, {}, {});
  const auto host = [&] { return add_node(topology, {}, centre, {.rate = gigabits(10)}); };
  const Job job = job_on({host(), host(), host(), host()}, host(), 1);
  const Network network{topology};
  CostModel model{{network, {job}}};
  for (const auto& [cache, time, hops] : {std::tuple{0U, 5, 8U}, {2U, 4, 7U}, {4U, 2, 5U}}) {
    const Tree tree = nearest_aggregators(model, cache).at(0);
    CHECK(microseconds(store_and_forward_time(model, job, tree)) == about(time));
    CHECK(upward_hops(model, job, tree) == hops);
  }
}

TEST_CASE(
    "`nearest` counts each worker once, keeps to the caches, and never loses to no aggregation") {
  for (std::uint64_t seed = 1; seed <= 50; ++seed) {
    CAPTURE(seed);
    KeyedRng rng{seed};
    const Network network{random_graph(rng, 14, 17)};
    const std::vector<NodeId>& hosts = network.topology().hosts();
    const Job job = job_on({hosts.begin() + 1, hosts.end()}, hosts[0], 10);
    CostModel model{{network, {job}}};
    const Tree flat = Tree::flat(hosts[0], 16);
    CHECK(nearest_aggregators(model, 0).at(0) == flat);
    const std::size_t cache = 2 + rng.below(6);
    const Tree tree = nearest_aggregators(model, cache).at(0);
    CHECK(tree.is_valid(max_relays));
    for (const auto& [partial, parent] : tree.relays) CHECK(tree.children_of(partial) <= cache);
    CHECK(upward_hops(model, job, tree) <= upward_hops(model, job, flat));
    CHECK(store_and_forward_time(model, job, tree) <=
          store_and_forward_time(model, job, flat) * (1 + rounding));
  }
}

TEST_CASE("a tree that is too deep is cut back, and stays whole") {
  Tree chain{.root = NodeId{0}, .parents = {NodeId{7}, NodeId{1}}};
  for (std::size_t node = 1; node <= 7; ++node) chain.relays[NodeId{node}] = NodeId{node - 1};
  CHECK(!chain.is_valid(3));
  chain.limit_levels(3);
  CHECK(chain.is_valid(3));
}

}  // namespace
}  // namespace triode::test
