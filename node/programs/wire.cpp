// The entry of `wire`, which has no settings.

#include "triode/chip/programs/wire.hpp"
#include "triode/node/programs/catalogue.hpp"

namespace triode {

ProgramEntry wire_entry() {
  return {.name = "wire",
          .configure = [](const Settings& /*file*/, bool is_chosen, SwitchConfig& config) {
            if (is_chosen)
              config.program.make = simple_program("wire", [](Switch& core) { core.load<Wire>(); });
          }};
}

}  // namespace triode
