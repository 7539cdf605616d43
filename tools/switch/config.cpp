#include "triode/tools/switch/config.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <set>

#include "triode/tools/switch/chip_config.hpp"
#include "triode/tools/switch/stored_defaults.hpp"

namespace triode {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t config_version = 1;

void read_routes(const Settings& file, BridgeSettings& bridge) {
  std::set<std::array<std::uint8_t, 6>> routed;
  for (const Settings& table : file.tables("route")) {
    table.allow_only({"port", "to"});
    table.require({"port", "to"});
    const Port port{table.count("port", {1, max_ports}).value_or(0)};
    const auto stations = table.parsed_list("to", [](std::string_view text) {
      return text.find('.') == std::string_view::npos
                 ? MacAddress::parse(text)
                 : MacAddress::derived_from(Ipv4Address::parse(text));
    });
    for (const MacAddress station : stations) {
      if (!routed.insert(station.octets).second) {
        table.fail("to", fmt::format("{} has a route already", to_string(station)));
      }
      bridge.routes.push_back({.station = station, .port = port});
    }
  }
}

BridgeSettings read_bridge(const Settings& file) {
  const Settings table = file.table("bridge");
  table.allow_only({"ageing", "stations", "blocked_ports", "hairpin"});
  BridgeSettings bridge;
  bridge.hairpin = table.flag("hairpin").value_or(bridge.hairpin);
  bridge.ageing = table.duration("ageing", {1ms, 1000h}).value_or(bridge.ageing);
  bridge.stations = table.count("stations", {1, 1U << 24U}).value_or(bridge.stations);
  bridge.blocked_ports = table.parsed_list("blocked_ports", [](std::string_view text) {
    return Port{parse_number<std::uint64_t>(text, {1, max_ports})};
  });
  read_routes(file, bridge);
  return bridge;
}

// A library counts from `folder`.
std::variant<StockProgram, OwnProgram> parse_program(std::string_view name,
                                                     const std::filesystem::path& folder,
                                                     const Settings& options) {
  if (looks_like_a_path(name)) {
    return OwnProgram{.library = folder / name, .options = options};
  }
  try {
    return choose(name, program_words);
  } catch (const InputError& error) {
    throw InputError{fmt::format("{} (a program of your own is given as FILE.so)", error.what())};
  }
}

std::variant<StockProgram, OwnProgram> choose_program(const ConfigSource& source,
                                                      const Settings& file, StockProgram usual) {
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
      .value_or(usual);
}

StockProgram usual_program(const SwitchConfig& config) {
  if (!config.jobs.empty()) return StockProgram::aggregate;
  return config.model_files.empty() ? StockProgram::bridge : StockProgram::lightning;
}

void require_address(const SwitchConfig& config, const Settings& file, std::string_view deed) {
  if (config.core.address) return;
  file.table("switch").fail("address",
                            fmt::format("a switch that {} needs an address; add one under "
                                        "[switch], or --set switch.address=10.0.0.254",
                                        deed));
}

void check_models(SwitchConfig& config, const Settings& file) {
  const auto* stock = std::get_if<StockProgram>(&config.program);
  if (stock != nullptr && *stock == StockProgram::lightning) {
    if (config.model_files.empty()) {
      file.fail("model", "`lightning` needs a model; add a [[model]], or --set model.path=FILE");
    }
    require_address(config, file, "answers inference requests");
  } else if (file.has("model") || file.has("lightning")) {
    config.warnings.emplace_back(
        "only the program `lightning` serves models, so [[model]] and [lightning] are idle");
  }
}

void check_program(SwitchConfig& config, const Settings& file) {
  const auto* stock = std::get_if<StockProgram>(&config.program);
  if (stock != nullptr && !file.table("program").is_empty()) {
    config.warnings.push_back(
        fmt::format("the program `{}` takes no options, so those under [program] are idle",
                    word_for(*stock, program_words)));
  }
  if (stock == nullptr || *stock != StockProgram::aggregate) {
    if (!config.jobs.empty()) {
      config.warnings.emplace_back(
          "only the program `aggregate` serves jobs, so the config's jobs are idle");
    }
    config.jobs.clear();
    return;
  }
  require_address(config, file, "aggregates");
  if (config.core.limits.xtxns < least_xtxn_budget) {
    file.table("chip").fail("xtxn_budget", fmt::format("a switch that aggregates needs at least {}",
                                                       least_xtxn_budget));
  }
}

}  // namespace

AdderSettings read_adder(const Settings& table, AdderSettings adder) {
  if (const auto rate = table.rate("aggregation_rate", rate_range)) adder.rate = rate;
  adder.latency = table.duration("aggregation_latency", {0s, 1s}).value_or(adder.latency);
  return adder;
}

AnalysisSettings SwitchConfig::analysis_settings() const {
  AnalysisSettings settings;
  for (const JobConfig& each : jobs) {
    settings.udp_ports.insert(each.job.udp_port);
    if (!each.is_root()) continue;
    settings.hints.emplace(each.job.id, JobHint{.root = core.address.value_or(SwitchAddress{}).ip,
                                                .workers = each.job.workers,
                                                .timeout = each.mitigation.timeout});
  }
  return settings;
}

std::vector<std::string> SwitchConfig::settings_in_use() const {
  Assignments all = assignments_of(core);
  append(all, "", assignments_of(core.bridge));
  append(all, "", {fmt::format("switch.seed={}", seed)});
  for (std::size_t place = 1; const JobConfig& job : jobs) {
    const std::string table = fmt::format("job.{}.", place++);
    append(all, table, assignments_of(job));
    append(all, table, {fmt::format("format={}", word_for(job.job.format, format_words))});
  }
  return all;
}

SwitchConfig SwitchConfig::load(const ConfigSource& source) {
  const Settings file =
      with_defaults(Settings::load(source.text, source.overrides), source.defaults);
  check_version(file, config_version);
  constexpr auto keys =
      std::to_array<std::string_view>({"version", "switch", "chip", "program", "bridge", "route",
                                       "port", "job", "lightning", "model"});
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
  box.allow_only({"address", "mac", "threads", "program", "seed", "memory", "fabric",
                  "aggregation_rate", "aggregation_latency"});
  config.memory = box.size("memory", memory_range);
  config.fabric = box.text("fabric").value_or("");
  config.seed =
      box.count("seed", {0, std::numeric_limits<std::int64_t>::max()}).value_or(config.seed);
  config.core = read_chip(file);
  config.core.address = read_address(box, "address", "mac");
  if (box.has("aggregation_rate") || box.has("aggregation_latency"))
    config.adder = read_adder(box, {});
  config.core.bridge = read_bridge(file);

  for (const Settings& table : file.tables("job")) {
    JobConfig job = JobConfig::read(table);
    if (std::ranges::any_of(config.jobs,
                            [&](const JobConfig& other) { return other.job.id == job.job.id; })) {
      table.fail("id", fmt::format("an earlier job has the id {} too; give each its own",
                                   job.job.id.value()));
    }
    config.jobs.push_back(std::move(job));
  }

  config.lightning = read_lightning(file.table("lightning"));
  config.lightning.seed = config.seed;
  for (const auto& [path, name, model] : read_models(file)) {
    config.lightning.models[name] = model;
    config.model_files.push_back(path);
    if (auto warning = model->warning()) config.warnings.push_back(std::move(*warning));
  }

  config.program = choose_program(source, file, usual_program(config));
  check_models(config, file);
  check_program(config, file);
  return config;
}

}  // namespace triode
