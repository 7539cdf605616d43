// The Boost.Fiber scheduler under which the emulated threads run, in a repeatable order.
#pragma once

namespace triode {

// Gives this OS thread, once, a Boost.Fiber scheduler that makes no choice of its own: it runs the
// fiber that was last made ready. So a fiber hands over to another by scheduling that one and
// suspending itself, the event loop stays in charge, and virtual time stays repeatable.
void use_handover_scheduler();

}  // namespace triode
