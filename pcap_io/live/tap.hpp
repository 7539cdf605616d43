// Creates tap interfaces, by which virtual machines attach to a switch.
#pragma once

#include <string>

#include "triode/emu_core/pinned.hpp"
#include "triode/platform/files/descriptor.hpp"

namespace triode {

// Opens a tap's character device, and makes the tap if need be; "%d" in `name` becomes a free
// number. The descriptor is not open if that failed, and errno then says why.
Descriptor open_tap(std::string& name, unsigned more_flags = 0);

// A tap interface that is up, for a virtual machine to open. The machine holds its character
// device, so a port reaches it as it does any interface.
class Tap : Pinned {
 public:
  // Makes the tap, unless it exists. Throws an InputError for a bad name, and otherwise a RunError.
  explicit Tap(std::string name);
  // Removes a tap that it made, unless a machine still holds it.
  ~Tap();

 private:
  void make();

  std::string name_;
  bool is_ours_ = false;
};

}  // namespace triode
