#include "triode/node/replay/explore.hpp"

namespace triode {
namespace {

// A run's observable output, without timing.
struct Behaviour {
  std::map<std::string, std::uint64_t> counts;
  // A sum of the frames' hashes does not depend on their order, and takes no memory.
  std::map<Port, std::uint64_t> frame_digests;
};

std::map<std::string, std::uint64_t> counts_in(const SwitchReport& report) {
  std::map<std::string, std::uint64_t> counts{{"forwarded", report.forwarded},
                                              {"consumed", report.consumed}};
  const auto add_group = [&](std::string_view group, const auto& by_name) {
    for (const auto& [name, count] : by_name) counts[fmt::format("{}.{}", group, name)] = count;
  };
  add_group("dropped", report.dropped);
  add_group("counters", report.counters);
  add_group("failed_ticks", report.failed_ticks);
  for (const PortReport& port : report.ports)
    counts[fmt::format("port {} frames_out", port.port.value())] = port.frames_out;
  for (const auto& part : report.programs.parts) part->add_counts(counts);
  return counts;
}

std::pair<SwitchReport, Behaviour> observe(const SwitchConfig& config, ReplayOptions options) {
  Behaviour behaviour;
  std::vector<std::uint8_t> bytes;
  options.on_frame_out = [&](Port port, const Frame& frame) {
    bytes.resize(frame.size());
    frame.read(0, bytes);
    behaviour.frame_digests[port] +=
        std::hash<std::string_view>{}({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  };
  MergedCaptures captures{options.input_paths()};
  SwitchReport report = replay(config, options, captures);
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

void require_files_to_explore(const ReplayOptions& options) {
  for (const std::string& path : options.input_paths()) {
    std::error_code unknown;
    if (path == "-" || std::filesystem::is_other(path, unknown)) {
      throw InputError{fmt::format(
          "--explore reads its inputs many times, and {} is no file; save it first", path)};
    }
  }
}

SwitchReport explore(SwitchConfig config, ReplayOptions options,
                     const RaceSearchResult& exploration) {
  config.core.shuffle.reset();
  auto [report, expected] = observe(config, options);

  options.output.reset();
  options.trace.reset();
  options.recorder = {};
  config.core.is_quiet = true;
  if (const auto found = differences(expected, observe(config, options).second); !found.empty()) {
    throw RunError{fmt::format(
        "two runs differ with no shuffle at all ({}), so no seed would repeat; keep the program's "
        "state in tables, and take the time from its thread",
        found.front())};
  }

  ExploreReport& result = report.explore.emplace();
  for (std::uint64_t tried = 1; tried <= exploration.seeds; ++tried) {
    const std::uint64_t seed = exploration.first_seed + tried - 1;
    config.core.shuffle = seed;
    const auto found = differences(expected, observe(config, options).second);
    result.seeds_tried = tried;
    exploration.on_progress(tried);
    if (!found.empty()) {
      result.first_difference = {seed, found, exploration.command_for(seed)};
      break;
    }
  }
  return std::move(report);
}

}  // namespace triode
