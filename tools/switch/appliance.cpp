#include "triode/tools/switch/appliance.hpp"

#include "triode/chip/programs/wire.hpp"

namespace triode {
namespace {

SwitchSettings traced(SwitchSettings settings, Tracer* tracer) {
  settings.tracer = tracer;
  return settings;
}

}  // namespace

Appliance::Appliance(Clock& clock, FramePool& frames, const SwitchConfig& config, Tracer* tracer)
    : config_{config}, core_{clock, frames, traced(config.core, tracer)} {
  if (const auto* own = std::get_if<OwnProgram>(&config.program)) {
    library_ = std::make_unique<ProgramLibrary>(own->library);
  }
}

void Appliance::attach(Port port, std::string source, PortDevice& device) {
  core_.attach(port, device);
  ports_.push_back({.port = port, .source = std::move(source), .device = device});
}

void Appliance::start() {
  if (const auto* own = std::get_if<OwnProgram>(&config_.program)) {
    library_->load_into(core_, own->options);
    return;
  }
  switch (std::get<StockProgram>(config_.program)) {
    case StockProgram::wire:
      core_.load<Wire>();
      break;
    case StockProgram::bridge:
      core_.load<Bridge>(config_.bridge);
      break;
    case StockProgram::aggregate:
      jobs_ = std::make_unique<Jobs>(core_, config_.bridge);
      for (const JobConfig& job : config_.jobs) jobs_->add(job);
      break;
  }
}

std::string Appliance::program_name() const {
  if (library_) return library_->name();
  return std::string{word_for(std::get<StockProgram>(config_.program), program_words)};
}

}  // namespace triode
