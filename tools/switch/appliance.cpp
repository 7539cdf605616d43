#include "triode/tools/switch/appliance.hpp"

#include <fmt/format.h>

#include "triode/chip/programs/wire.hpp"

namespace triode {
namespace {

SwitchSettings traced(SwitchSettings settings, Tracer* tracer) {
  settings.tracer = tracer;
  return settings;
}

}  // namespace

Appliance::Appliance(Clock& clock, FramePool& frames, const SwitchConfig& config,
                     Onlookers onlookers)
    : config_{config},
      core_{clock, frames, traced(config.core, onlookers.tracer)},
      adder_{config.adder ? std::make_unique<Adder>(clock, core_, *config.adder) : nullptr},
      surroundings_{.clock = clock,
                    .frames = frames,
                    .core = core_,
                    .adder = adder_.get(),
                    .observer = onlookers.observer,
                    .seed = config.seed} {
  if (const auto* own = std::get_if<OwnProgram>(&config.program)) {
    library_ = std::make_unique<ProgramLibrary>(own->library);
  }
}

Cable& Appliance::add_port(Port port, const std::string& source) {
  Cable& cable =
      cables_.try_emplace(port, surroundings_, port, config_.ports.of(port), source).first->second;
  core_.attach(port, cable);
  return cable;
}

void Appliance::start() {
  for (const auto& [port, settings] : config_.ports.by_port) {
    if (cables_.contains(port) || config_.core.is_quiet) continue;
    log_warning(fmt::format("the switch has no port {}, so its [[port]] is idle", port.value()));
  }
  if (const auto* own = std::get_if<OwnProgram>(&config_.program)) {
    library_->load_into(core_, own->options);
    return;
  }
  switch (std::get<StockProgram>(config_.program)) {
    case StockProgram::wire:
      core_.load<Wire>();
      break;
    case StockProgram::bridge:
      core_.load<Bridge>();
      break;
    case StockProgram::lightning:
      core_.load<photonics::Lightning>(config_.core.bridge, config_.lightning);
      break;
    case StockProgram::aggregate:
      jobs_ = std::make_unique<Jobs>(core_, config_.core.bridge, config_.memory);
      for (const JobConfig& job : config_.jobs) jobs_->add(job);
      break;
  }
}

void Appliance::stop() {
  for (auto& [port, cable] : cables_) cable.cut_links();
  if (adder_) adder_->stop();
}

std::string Appliance::program_name() const {
  if (library_) return library_->name();
  return std::string{word_for(std::get<StockProgram>(config_.program), program_words)};
}

std::string Appliance::own_code() const {
  std::string words = fmt::format("the program '{}'", program_name());
  if (!jobs_) return words;
  for (const auto& [id, job] : jobs_->roots()) {
    if (job.mitigation.own() == nullptr) continue;
    words += fmt::format(" or job {}'s policy {}", id.value(), job.config.policy_name());
  }
  return words;
}

}  // namespace triode
