#include "triode/tools/switch/explore.hpp"

#include <fmt/format.h>

#include <map>
#include <nlohmann/json.hpp>
#include <set>

namespace triode {
namespace {

// What a run did, with times left out.
struct Behaviour {
  std::map<std::string, std::uint64_t> counts;
  // A sum of the frames' hashes does not depend on their order, and takes no memory.
  std::map<Port, std::uint64_t> frame_digests;
};

std::map<std::string, std::uint64_t> counts_in(const Report& report) {
  std::map<std::string, std::uint64_t> counts;
  for (const char* key : {"forwarded", "consumed"}) counts[key] = report.at(key);
  for (const char* group : {"dropped", "counters", "failed_ticks"}) {
    for (const auto& [name, count] : report.at(group).items()) {
      counts[fmt::format("{}.{}", group, name)] = count;
    }
  }
  for (const Report& port : report.at("ports")) {
    counts[fmt::format("port {} frames_out", port.at("port").dump())] = port.at("frames_out");
  }
  for (const Report& job : report.at("jobs")) {
    for (const char* key : {"runs", "blocks", "degraded_blocks", "aged_blocks", "overflowed_blocks",
                            "discarded_blocks", "open_blocks", "results_repeated"}) {
      counts[fmt::format("job {} {}", job.at("id").dump(), key)] = job.at(key);
    }
  }
  return counts;
}

std::pair<Report, Behaviour> observe(const SwitchConfig& config, ReplayPlan plan) {
  Behaviour behaviour;
  std::vector<std::uint8_t> bytes;
  plan.on_frame_out = [&](Port port, const Frame& frame) {
    bytes.resize(frame.size());
    frame.read(0, bytes);
    behaviour.frame_digests[port] +=
        std::hash<std::string_view>{}({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  };
  MergedCaptures captures{plan.input_paths()};
  Report report = replay(config, plan, captures);
  behaviour.counts = counts_in(report);
  return {std::move(report), std::move(behaviour)};
}

// Calls `on_difference` for each key whose numbers differ. An absent one is zero.
template <class Key, class OnDifference>
void compare(std::map<Key, std::uint64_t> expected, std::map<Key, std::uint64_t> got,
             const OnDifference& on_difference) {
  for (const auto& [key, number] : got) expected.try_emplace(key);
  for (const auto& [key, number] : expected) {
    if (got[key] != number) on_difference(key, number, got[key]);
  }
}

std::vector<std::string> differences(const Behaviour& expected, const Behaviour& got) {
  std::vector<std::string> found;
  compare(expected.counts, got.counts, [&](const std::string& name, auto before, auto after) {
    found.push_back(fmt::format("{} is {}, not {}", name, after, before));
  });
  compare(expected.frame_digests, got.frame_digests, [&](Port port, auto, auto) {
    found.push_back(fmt::format("other frames leave port {}", port.value()));
  });
  return found;
}

}  // namespace

void require_files_to_explore(const ReplayPlan& plan) {
  for (const std::string& path : plan.input_paths()) {
    std::error_code unknown;
    if (path == "-" || std::filesystem::is_other(path, unknown)) {
      throw InputError{fmt::format(
          "--explore reads its inputs many times, and {} is no file; save it first", path)};
    }
  }
}

Report explore(SwitchConfig config, ReplayPlan plan, const Exploration& exploration) {
  config.core.shuffle.reset();
  auto [report, expected] = observe(config, plan);

  plan.output.reset();
  plan.trace.reset();
  plan.recorder = {};
  config.core.is_quiet = true;
  if (const auto found = differences(expected, observe(config, plan).second); !found.empty()) {
    throw RunError{fmt::format(
        "two runs differ with no shuffle at all ({}), so no seed would repeat; keep the program's "
        "state in tables, and take the time from its thread",
        found.front())};
  }

  Report& result = report["explore"] = {{"seeds_tried", 0}, {"first_difference", nullptr}};
  for (std::uint64_t tried = 1; tried <= exploration.seeds; ++tried) {
    const std::uint64_t seed = exploration.first_seed + tried - 1;
    config.core.shuffle = seed;
    const auto found = differences(expected, observe(config, plan).second);
    result["seeds_tried"] = tried;
    exploration.on_progress(tried);
    if (!found.empty()) {
      result["first_difference"] = {
          {"seed", seed}, {"differences", found}, {"command", exploration.command_for(seed)}};
      break;
    }
  }
  return std::move(report);
}

}  // namespace triode
