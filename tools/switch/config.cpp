#include "triode/tools/switch/config.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

namespace triode {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t config_version = 1;
// A process holds only about 32,000 stacks with guard pages.
constexpr std::size_t max_threads = 16'384;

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
  if (settings.policy != PolicyKind::wait && job.workers > 1 &&
      settings.quorum_of(job.workers) == job.workers) {
    log_warning(
        fmt::format("job {}: its quorum is all {} workers, so `{}` acts as `wait`; lower `quorum` "
                    "to go on without a straggler",
                    job.id.value(), job.workers, word_for(settings.policy, policy_words)));
  }
  return settings;
}

JobConfig read_job(const Settings& table) {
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

ProgramKind choose_program(const std::optional<std::string>& asked, bool has_jobs) {
  if (!asked) return has_jobs ? ProgramKind::aggregate : ProgramKind::bridge;
  try {
    return choose(*asked, program_words);
  } catch (const InputError& error) {
    throw InputError{fmt::format("--program: {}", error.what())};
  }
}

}  // namespace

SwitchConfig SwitchConfig::load(const ConfigSource& source) {
  const Settings file = Settings::load(source.file, source.overrides);
  check_version(file);
  file.allow_only({"version", "switch", "bridge", "job"});
  if (source.file && !file.has("switch") && !file.has("bridge") && !file.has("job")) {
    log_warning(fmt::format("{} has no settings", source.file->string()));
  }
  SwitchConfig config{.file = source.file};

  const Settings box = file.table("switch");
  box.allow_only({"address", "mac", "threads"});
  config.bridge.address = read_address(box);
  config.chip.threads = box.count("threads", {1, max_threads}).value_or(config.chip.threads);

  const Settings bridge = file.table("bridge");
  bridge.allow_only({"ageing", "stations"});
  config.bridge.ageing = bridge.duration("ageing", {1ms, 1000h}).value_or(config.bridge.ageing);
  config.bridge.stations =
      bridge.count("stations", {1, 1U << 24U}).value_or(config.bridge.stations);

  for (const Settings& table : file.tables("job")) {
    JobConfig job = read_job(table);
    if (std::ranges::any_of(config.jobs,
                            [&](const JobConfig& other) { return other.job.id == job.job.id; })) {
      table.fail("id", fmt::format("an earlier job has the id {} too; give each its own",
                                   job.job.id.value()));
    }
    config.jobs.push_back(std::move(job));
  }

  config.program = choose_program(source.program, !config.jobs.empty());
  if (config.program == ProgramKind::aggregate && !config.bridge.address) {
    box.fail("address",
             "a switch that aggregates needs an address; add one under [switch], or --set "
             "switch.address=10.0.0.254");
  }
  if (config.program != ProgramKind::aggregate && !config.jobs.empty()) {
    log_warning("only the program `aggregate` serves jobs, so the config's jobs are idle");
    config.jobs.clear();
  }
  return config;
}

}  // namespace triode
