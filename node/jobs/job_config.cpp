#include "triode/node/jobs/job_config.hpp"

#include "triode/node/config/switch_config.hpp"
#include "triode/node/loader/policy_library.hpp"
#include "triode/platform/formats/toml_file.hpp"

namespace triode {
namespace {

using namespace std::chrono_literals;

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

PolicyKind parse_policy(std::string_view name) {
  if (looks_like_a_path(name)) return PolicyKind::user;
  try {
    return choose(name, policy_words);
  } catch (const InputError& error) {
    throw InputError{
        fmt::format("{} (a policy of your own is given as FILE.cpp or FILE.so)", error.what())};
  }
}

MitigationSettings read_mitigation(const Settings& table, const JobSettings& job) {
  MitigationSettings settings;
  settings.policy = table.parsed("policy", parse_policy).value_or(settings.policy);
  if (const auto library = table.path("policy"); library && settings.policy == PolicyKind::user) {
    settings.make_user_policy = policy_from_library(*library, table.table("options"));
  }
  if (settings.policy == PolicyKind::share) {
    if (job.format == Format::plain)
      table.fail("policy", "a plain job cannot share work; remove `format`");
    settings.patience =
        table.table("options").number("patience", {1, 1e6}).value_or(settings.patience);
  }
  settings.timeout =
      table.duration("timeout", {PolicyJob::shortest_timeout, PolicyJob::longest_timeout})
          .value_or(settings.timeout);
  settings.quorum = table.count("quorum", {1, job.workers});
  settings.timer_threads = table.count("timer_threads", {1, 1000}).value_or(settings.timer_threads);
  return settings;
}

// The root's [[job.partial]] or [[job.copier]] tables.
std::map<Rank, Ipv4Address> read_relays(const Settings& table, std::string_view key,
                                        std::size_t workers) {
  if (table.has(key) && (table.has("parent") || table.has("feeder"))) {
    table.fail(key, fmt::format("only the root lists the {}s; remove this", key));
  }
  std::map<Rank, Ipv4Address> by_rank;
  for (const Settings& relay : table.tables(key)) {
    relay.allow_only({"address", "ranks"});
    relay.require({"address", "ranks"});
    const auto address = read_address(relay, "address", "mac").value_or(SwitchAddress{});
    const auto ranks = relay.parsed_list("ranks", [&](std::string_view text) {
      return Rank{parse_number<std::uint64_t>(text, {0, workers - 1})};
    });
    for (const Rank rank : ranks) {
      if (!by_rank.emplace(rank, address.ip).second) {
        relay.fail("ranks", fmt::format("rank {} has a {} already", rank.value(), key));
      }
    }
  }
  return by_rank;
}

std::optional<Uplink> read_uplink(const Settings& table, const MitigationSettings& mitigation) {
  const auto parent = read_address(table, "parent", "parent_mac");
  const auto hold = table.duration("hold", hold_range);
  if (!parent && hold) table.fail("hold", "only a partial holds parts; add its `parent`");
  if (!parent) return std::nullopt;

  // Unless a `policy` says otherwise, assume that the root ages blocks, so that the partial flushes
  // before that happens.
  MitigationSettings assumed = mitigation;
  if (!table.has("policy")) assumed.policy = PolicyKind::timer;
  return Uplink{.parent = *parent, .hold = hold.value_or(default_hold(assumed))};
}

}  // namespace

Duration default_hold(const MitigationSettings& mitigation, std::size_t levels) {
  if (mitigation.keeps_all_gradients()) return std::max<Duration>(mitigation.timeout, 50ms);
  return std::max(mitigation.timeout / static_cast<Duration::rep>(2 * levels), hold_range.min);
}

JobConfig JobConfig::read_shared_keys(const Settings& table, std::size_t workers) {
  JobSettings job{.workers = workers};
  job.id = JobId{table.count("id", {0, max_job_id}).value_or(1)};
  job.udp_port =
      static_cast<std::uint16_t>(table.count("port", {1, 65'535}).value_or(job.udp_port));
  job.window = table.count("window", {1, max_window});
  job.memory = table.size("memory", {ByteSize{1}, mebibytes(1U << 20U)});
  job.gap = table.duration("gap", gap_range).value_or(job.gap);
  job.congestion = table.choice("congestion", congestion_words).value_or(job.congestion);
  read_format(table, job);
  MitigationSettings mitigation = read_mitigation(table, job);
  if (mitigation.policy == PolicyKind::share)
    job.micro_batches = table.count("micro_batches", {1, max_micro_batches}).value_or(1);
  return {.job = job, .mitigation = std::move(mitigation), .source = table};
}

JobConfig JobConfig::read(const Settings& table) {
  table.allow_only(
      {"id",     "workers",       "format",     "values",       "scale",      "group",   "port",
       "block",  "window",        "memory",     "gap",          "policy",     "options", "timeout",
       "quorum", "timer_threads", "partial",    "parent",       "parent_mac", "hold",    "copier",
       "feeder", "feeder_mac",    "congestion", "micro_batches"});
  if (!table.has("parent") && !table.has("feeder")) table.require({"workers"});
  JobConfig config =
      read_shared_keys(table, table.count("workers", {1, max_workers}).value_or(max_workers));
  config.job.parents = read_relays(table, "partial", config.job.workers);
  config.job.feeders = read_relays(table, "copier", config.job.workers);
  config.uplink = read_uplink(table, config.mitigation);
  config.feeder = read_address(table, "feeder", "feeder_mac");
  if (config.uplink && !config.feeder) config.feeder = config.uplink->parent;
  if (config.job.group &&
      (config.feeder || !config.job.parents.empty() || !config.job.feeders.empty())) {
    table.fail("group", "with partials or copiers, results go down their tree; remove this key");
  }
  return config;
}

JobConfig JobConfig::parse(const std::string& text) {
  return read(Settings::load(SettingsText{.name = "the job's role", .text = text}, {}));
}

std::string JobConfig::text() const {
  return to_toml(source.tree([](const auto&...) { return std::nullopt; }));
}

Assignments assignments_of(const JobConfig& config) {
  const JobSettings& job = config.job;
  const MitigationSettings& mitigation = config.mitigation;
  Assignments all{assignment("id", job.id.value()), assignment("port", job.udp_port),
                  assignment("values", word_for(job.values, value_words))};
  if (config.uplink) all.push_back(assignment("hold", config.uplink->hold));
  if (!config.is_root()) return all;
  append(all, "",
         {assignment("policy", config.policy_name()), assignment("timeout", mitigation.timeout),
          assignment("timer_threads", mitigation.timer_threads),
          assignment("congestion", word_for(job.congestion, congestion_words))});
  if (job.shares_work()) all.push_back(assignment("options.patience", mitigation.patience));
  if (!mitigation.keeps_all_gradients())
    all.push_back(assignment("quorum", mitigation.quorum_of(job.workers)));
  return all;
}

Settings JobConfig::in_full() const { return with_defaults(source, assignments_of(*this)); }

std::string JobConfig::policy_name() const {
  return source.text("policy").value_or(
      std::string{word_for(MitigationSettings{}.policy, policy_words)});
}

std::vector<std::string> JobConfig::warnings() const {
  std::vector<std::string> found;
  if (!is_root()) return found;
  if (!mitigation.keeps_all_gradients() && job.workers > 1 &&
      mitigation.quorum_of(job.workers) == job.workers) {
    found.push_back(fmt::format(
        "job {}: its quorum is all {} workers, so `{}` acts as `wait`; lower `quorum` to go on "
        "without a straggler",
        job.id.value(), job.workers, policy_name()));
  }
  if (mitigation.policy == PolicyKind::wait && source.has("quorum")) {
    found.push_back(fmt::format(
        "job {}: `wait` waits for every worker, so its `quorum` does nothing; to go on without "
        "stragglers, set `policy` to `timer` or `adaptive`",
        job.id.value()));
  }
  if (job.shares_work()) {
    if (source.has("quorum")) {
      found.push_back(fmt::format(
          "job {}: `share` leaves nothing out, so its `quorum` does nothing", job.id.value()));
    }
    // It is no error, so that one file can serve a sweep over `share` and a policy of one's own.
    try {
      source.table("options").allow_only({"patience"});
    } catch (const InputError& error) {
      found.emplace_back(error.what());
    }
  } else if (mitigation.policy != PolicyKind::user && source.has("options")) {
    found.push_back(fmt::format("job {}: `{}` takes no `options`, so they are idle", job.id.value(),
                                policy_name()));
  }
  return found;
}

}  // namespace triode
