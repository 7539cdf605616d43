// Tells the user when their own code may have crashed the process.
#pragma once

namespace triode {

// A user's program is native code, and can crash the process. From now on, a crash says so first.
void announce_crashes();

}  // namespace triode
