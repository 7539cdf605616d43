#include "triode/chip/core/switch.hpp"

#include <fmt/format.h>

#include <stdexcept>

#include "triode/emu_core/diagnostics.hpp"

namespace triode {

Switch::Switch(Clock& clock, FramePool& frames, const SwitchSettings& settings)
    : settings_{settings},
      timing_{settings.timing == Timing::chip
                  ? std::make_unique<ChipTiming>(settings.speeds, settings.threads)
                  : nullptr},
      shuffle_{settings.shuffle ? std::make_unique<ThreadShuffler>(*settings.shuffle) : nullptr},
      registry_{settings.on_chip_memory},
      egress_{frames},
      departures_{clock, egress_},
      pool_{{.clock = clock,
             .frames = frames,
             .egress = egress_,
             .departures = departures_,
             .limits = settings.limits,
             .timing = timing_.get(),
             .shuffle = shuffle_.get(),
             .tracer = settings.tracer,
             .takes_bursts =
                 settings.takes_bursts && !timing_ && !shuffle_ && settings.tracer == nullptr,
             .is_quiet = settings.is_quiet},
            settings.threads},
      timers_{pool_},
      dispatch_{pool_, settings.dispatch} {
  egress_.attach_controller(controller_);
}

Switch::~Switch() { pool_.stop(); }

void Switch::load(const std::function<std::unique_ptr<Program>(Chip&)>& make) {
  if (program_) throw std::logic_error{"a switch runs one program"};
  try {
    const auto loading = is_loading_.hold(true);
    program_ = make(chip_);
  } catch (...) {
    chip_.close();  // the chip's timers point to a program that is gone
    throw;
  }
  dispatch_.set_program(*program_);
}

bool Switch::unload() {
  dispatch_.set_program(no_program_);
  chip_.close();
  if (pool_.is_busy()) return false;
  program_.reset();
  return true;
}

void Switch::change_link(Port port, bool is_up) {
  const auto current = current_link_.hold(port);
  for (const auto& each : std::vector{link_tasks_}) {  // a copy, as a task may add others
    const auto task = each.lock();
    try {
      if (task) chip_.control([&](Thread& thread) { (*task)(thread, port, is_up); });
    } catch (...) {
      const std::string cause = fmt::format("when the link of port {} changed, {}", port.value(),
                                            ThreadFault::of_current_exception().cause);
      pool_.report_fault(cause);
      if (!settings_.is_quiet) log_warning(cause);
    }
  }
}

std::optional<std::string> Switch::current_work() const {
  if (is_loading_.get()) return "while it was being made";
  // The marks below are also those of parked threads.
  if (pool_.environment().is_timed())
    return pool_.has_running_fiber() ? std::optional{"in one of its threads"} : std::nullopt;
  if (const std::string* timer = timers_.current_timer()) {
    return fmt::format("in its timer '{}'", *timer);
  }
  if (const Port port = dispatch_.current_port(); port != Port{}) {
    return fmt::format("on a packet from port {}", port.value());
  }
  if (const Port port = current_link_.get(); port != Port{}) {
    return fmt::format("on a change in the link of port {}", port.value());
  }
  return std::nullopt;
}

}  // namespace triode
