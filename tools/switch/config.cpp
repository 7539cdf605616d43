#include "triode/tools/switch/config.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "triode/tools/switch/chip_config.hpp"

namespace triode {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t config_version = 1;

void check_version(const Settings& file) {
  const auto version = file.count("version", {1, std::numeric_limits<std::uint32_t>::max()});
  if (version.value_or(1) > config_version) {
    file.fail("version", fmt::format("this Triode reads version {}; upgrade it", config_version));
  }
}

std::optional<SwitchAddress> read_address(const Settings& table) {
  const auto ip = table.parsed("address", Ipv4Address::parse);
  const auto mac = table.parsed("mac", MacAddress::parse);
  if (mac && mac->is_multicast())
    table.fail("mac", "give a unicast address, whose first octet is even");
  if (mac && !ip) table.fail("mac", "a switch with a MAC address needs an `address` too");
  if (!ip) return std::nullopt;
  if (!ip->is_unicast()) table.fail("address", "give a unicast address, such as 10.0.0.254");
  return SwitchAddress{.ip = *ip, .mac = mac.value_or(MacAddress::derived_from(*ip))};
}

void read_format(const Settings& table, JobSettings& job) {
  job.format = table.choice("format", format_words).value_or(job.format);
  const bool is_plain = job.format == Format::plain;
  job.values = table.choice("values", value_words)
                   .value_or(is_plain ? ValueType::int32 : ValueType::float32);
  job.scale = table.number("scale", {1e-6, 1e18}).value_or(job.scale);
  job.group = table.parsed("group", Ipv4Address::parse);
  job.block = table.count("block", {1, is_plain ? max_plain_block : max_full_block});

  if (is_plain && job.values != ValueType::int32)
    table.fail("values", "a plain job sums int32; remove this key");
  if (is_plain && !job.group)
    table.fail("group", "a plain job sends its results to a group; add one, such as \"239.0.0.1\"");
  if (job.group && !job.group->is_multicast())
    table.fail("group", "give a multicast address, such as 239.0.0.1");
  if (table.has("scale") && job.values != ValueType::int32) {
    table.fail("scale",
               "only an int32 job scales its values; add values = \"int32\", or remove this key");
  }
}

MitigationSettings read_mitigation(const Settings& table, const JobSettings& job) {
  MitigationSettings settings;
  settings.policy = table.choice("policy", policy_words).value_or(settings.policy);
  settings.timeout = table.duration("timeout", {10us, 1h}).value_or(settings.timeout);
  settings.quorum = table.count("quorum", {1, job.workers});
  settings.timer_threads = table.count("timer_threads", {1, 1000}).value_or(settings.timer_threads);
  return settings;
}

// Anything that looks like a path names a library, which counts from `folder`.
std::variant<StockProgram, OwnProgram> parse_program(std::string_view name,
                                                     const std::filesystem::path& folder,
                                                     const Settings& options) {
  if (name.find_first_of("/.") != std::string_view::npos) {
    return OwnProgram{.library = folder / name, .options = options};
  }
  try {
    return choose(name, program_words);
  } catch (const InputError& error) {
    throw InputError{fmt::format("{} (a program of your own is given as FILE.so)", error.what())};
  }
}

std::variant<StockProgram, OwnProgram> choose_program(const ConfigSource& source,
                                                      const Settings& file, bool has_jobs) {
  const Settings options = file.table("program");
  if (source.program) {
    try {
      return parse_program(*source.program, {}, options);
    } catch (const InputError& error) {
      throw InputError{fmt::format("--program: {}", error.what())};
    }
  }
  return file.table("switch")
      .parsed("program",
              [&](std::string_view name) {
                return parse_program(name, source.file.value_or("").parent_path(), options);
              })
      .value_or(has_jobs ? StockProgram::aggregate : StockProgram::bridge);
}

void check_program(SwitchConfig& config, const Settings& file) {
  const auto* stock = std::get_if<StockProgram>(&config.program);
  if (stock != nullptr && !file.table("program").is_empty()) {
    config.warnings.push_back(
        fmt::format("the program `{}` takes no options, so those under [program] are idle",
                    word_for(*stock, program_words)));
  }
  if (stock == nullptr && file.has("bridge")) {
    config.warnings.emplace_back("[bridge] applies to the stock programs alone, so it is idle");
  }
  if (stock == nullptr || *stock != StockProgram::aggregate) {
    if (!config.jobs.empty()) {
      config.warnings.emplace_back(
          "only the program `aggregate` serves jobs, so the config's jobs are idle");
    }
    config.jobs.clear();
  } else if (!config.core.address) {
    file.table("switch").fail("address",
                              "a switch that aggregates needs an address; add one under [switch], "
                              "or --set switch.address=10.0.0.254");
  } else if (config.core.limits.xtxns < least_xtxn_budget) {
    file.table("chip").fail("xtxn_budget", fmt::format("a switch that aggregates needs at least {}",
                                                       least_xtxn_budget));
  }
}

}  // namespace

JobConfig JobConfig::read(const Settings& table) {
  table.allow_only({"id", "workers", "format", "values", "scale", "group", "port", "block",
                    "window", "memory", "gap", "policy", "timeout", "quorum", "timer_threads"});
  table.require({"workers"});
  JobSettings job;
  job.id = JobId{table.count("id", {0, max_job_id}).value_or(1)};
  job.workers = table.count("workers", {1, max_workers}).value_or(job.workers);
  job.udp_port =
      static_cast<std::uint16_t>(table.count("port", {1, 65'535}).value_or(job.udp_port));
  job.window = table.count("window", {1, max_window});
  job.memory = table.size("memory", {ByteSize{1}, mebibytes(1U << 20U)});
  job.gap = table.duration("gap", {0s, 1s}).value_or(job.gap);
  read_format(table, job);
  return {.job = job, .mitigation = read_mitigation(table, job), .source = table};
}

std::optional<std::string> JobConfig::warning() const {
  if (mitigation.policy == PolicyKind::wait || job.workers == 1 ||
      mitigation.quorum_of(job.workers) < job.workers) {
    return std::nullopt;
  }
  return fmt::format(
      "job {}: its quorum is all {} workers, so `{}` acts as `wait`; lower `quorum` to go on "
      "without a straggler",
      job.id.value(), job.workers, word_for(mitigation.policy, policy_words));
}

AnalysisSettings SwitchConfig::analysis_settings() const {
  AnalysisSettings settings;
  for (const JobConfig& each : jobs) {
    settings.udp_ports.insert(each.job.udp_port);
    settings.hints[each.job.id] = {.workers = each.job.workers, .timeout = each.mitigation.timeout};
  }
  return settings;
}

SwitchConfig SwitchConfig::load(const ConfigSource& source) {
  const Settings file = Settings::load(source.text, source.overrides);
  check_version(file);
  constexpr auto keys = std::to_array<std::string_view>(
      {"version", "switch", "chip", "program", "bridge", "port", "job"});
  file.allow_only(keys);
  SwitchConfig config{.source = source, .ports = PortConfigs::read(file)};
  if (source.text &&
      std::ranges::none_of(std::span{keys}.subspan(1), [&](auto key) { return file.has(key); })) {
    config.warnings.push_back(source.text->name + " has no settings");
  }

  if (std::ranges::count_if(source.overrides, [](const std::string& assignment) {
        return assignment.starts_with("port.number");
      }) > 1) {
    config.warnings.emplace_back("only the last port.number counts; for several ports, use a file");
  }

  const Settings box = file.table("switch");
  box.allow_only({"address", "mac", "threads", "program", "seed"});
  config.seed =
      box.count("seed", {0, std::numeric_limits<std::int64_t>::max()}).value_or(config.seed);
  config.core = read_chip(file);
  config.core.address = read_address(box);

  const Settings bridge = file.table("bridge");
  bridge.allow_only({"ageing", "stations"});
  config.bridge.ageing = bridge.duration("ageing", {1ms, 1000h}).value_or(config.bridge.ageing);
  config.bridge.stations =
      bridge.count("stations", {1, 1U << 24U}).value_or(config.bridge.stations);

  for (const Settings& table : file.tables("job")) {
    JobConfig job = JobConfig::read(table);
    if (std::ranges::any_of(config.jobs,
                            [&](const JobConfig& other) { return other.job.id == job.job.id; })) {
      table.fail("id", fmt::format("an earlier job has the id {} too; give each its own",
                                   job.job.id.value()));
    }
    config.jobs.push_back(std::move(job));
  }

  config.program = choose_program(source, file, !config.jobs.empty());
  check_program(config, file);
  return config;
}

}  // namespace triode
