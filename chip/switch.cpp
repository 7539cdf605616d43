#include "triode/chip/switch.hpp"

#include <stdexcept>

namespace triode {

Switch::Switch(Clock& clock, FramePool& frames, const SwitchSettings& settings)
    : settings_{settings},
      timing_{settings.timing == Timing::chip
                  ? std::make_unique<ChipTiming>(settings.speeds, settings.threads)
                  : nullptr},
      shuffle_{settings.shuffle ? std::make_unique<Shuffle>(*settings.shuffle) : nullptr},
      catalogue_{settings.on_chip_memory},
      departures_{clock, egress_},
      pool_{{.clock = clock,
             .frames = frames,
             .egress = egress_,
             .departures = departures_,
             .limits = settings.limits,
             .timing = timing_.get(),
             .shuffle = shuffle_.get(),
             .tracer = settings.tracer,
             .is_quiet = settings.is_quiet},
            settings.threads},
      timers_{pool_},
      dispatch_{pool_, settings.dispatch} {}

Switch::~Switch() { pool_.stop(); }

void Switch::load(const std::function<std::unique_ptr<Program>(Chip&)>& make) {
  if (program_) throw std::logic_error{"a switch runs one program"};
  try {
    program_ = make(chip_);
  } catch (...) {
    chip_.close();  // its timers point to a program that is gone
    throw;
  }
  dispatch_.set_program(*program_);
}

}  // namespace triode
