#include "triode/chip/chip.hpp"

#include <stdexcept>

namespace triode {

Chip::Chip(Clock& clock, FramePool& frames, const ChipSettings& settings)
    : pool_{{.clock = clock, .frames = frames, .egress = egress_, .timing = settings.timing},
            settings.threads},
      timers_{pool_},
      dispatch_{pool_, settings.dispatch} {}

Chip::~Chip() { pool_.stop(); }

void Chip::adopt(std::unique_ptr<Program> program) {
  if (program_) throw std::logic_error{"a chip runs one program"};
  program_ = std::move(program);
  dispatch_.set_program(*program_);
}

}  // namespace triode
