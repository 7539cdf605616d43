#include "triode/node/switch/switch_node.hpp"

namespace triode {
namespace {

// A recording shows what each frame caused before it shows the next.
SwitchSettings observed(SwitchSettings settings, SwitchNode::Observers observers) {
  settings.tracer = observers.tracer;
  settings.takes_bursts = settings.takes_bursts && observers.observer == nullptr;
  return settings;
}

}  // namespace

SwitchNode::SwitchNode(Clock& clock, FramePool& frames, const SwitchConfig& config,
                       Observers observers)
    : config_{config},
      program_{config.program.make(config)},
      core_{clock, frames, observed(config.core, observers)},
      queue_{config.aggregation ? std::make_unique<AggregationQueue>(
                                      clock, core_, *config.aggregation, config.marks_ecn)
                                : nullptr},
      context_{.clock = clock,
               .frames = frames,
               .core = core_,
               .queue = queue_.get(),
               .observer = observers.observer,
               .seed = config.seed,
               .marks_ecn = config.marks_ecn} {}

EmulatedPort& SwitchNode::add_port(Port port, const std::string& source) {
  EmulatedPort& emulated =
      ports_.try_emplace(port, context_, port, config_.ports.of(port), source).first->second;
  core_.attach(port, emulated);
  return emulated;
}

void SwitchNode::start() {
  for (const auto& [port, settings] : config_.ports.by_port) {
    if (ports_.contains(port) || config_.core.is_quiet) continue;
    log_warning(fmt::format(
        "the switch has no port {}, so its [[port]] is idle until that is added", port.value()));
  }
  program_->start(core_);
}

void SwitchNode::add_port(Port port, const std::string& source,
                          const std::function<PortDevice&(EmulatedPort&)>& open) {
  if (port.value() < 1 || port.value() > max_ports)
    throw InputError{fmt::format("ports count from 1 to {}", max_ports)};
  const auto [entry, is_new] =
      ports_.try_emplace(port, context_, port, config_.ports.of(port), source);
  EmulatedPort& emulated = entry->second;
  if (emulated.is_plugged()) {
    throw InputError{
        fmt::format("port {} is in use, for '{}'; remove it first, or give another number",
                    port.value(), emulated.source())};
  }
  try {
    emulated.replug(open(emulated), config_.ports.of(port), source);
  } catch (...) {
    if (is_new) ports_.erase(entry);
    throw;
  }
  core_.attach(port, emulated);
}

void SwitchNode::remove_port(Port port) {
  EmulatedPort& emulated = port_at(port);
  core_.detach(port);
  emulated.unplug();
}

EmulatedPort& SwitchNode::port_at(Port port) {
  const auto found = ports_.find(port);
  if (found != ports_.end() && found->second.is_plugged()) return found->second;
  throw InputError{fmt::format("the switch has no port {}; `triode ctl counters` lists its ports",
                               port.value())};
}

void SwitchNode::set_port(Port port, std::span<const std::string> changes) {
  EmulatedPort& emulated = port_at(port);
  emulated.reconfigure(emulated.config().with(changes));
}

// Under chip timing, threads that have begun take a while to end.
void SwitchNode::restart() {
  if (!core_.unload()) {
    restart_.set_after(std::chrono::microseconds{1});
    return;
  }
  program_->start(core_);
  for (const auto& [port, emulated] : ports_) {
    if (emulated.is_plugged() && !emulated.is_up()) core_.change_link(port, false);
  }
  if (after_restart_) after_restart_();
}

void SwitchNode::restart_or_log() try { restart(); } catch (const InputError& error) {
  log_error(fmt::format("the restart failed: {}; mend that, and restart again", error.what()));
}

void SwitchNode::stop() {
  for (auto& [port, emulated] : ports_) emulated.cut_links("switch_stopped");
  if (queue_) queue_->stop();
}

}  // namespace triode
