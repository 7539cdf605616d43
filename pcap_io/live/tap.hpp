#pragma once

#include <string>

#include "triode/emu_core/pinned.hpp"

namespace triode {

// A tap interface that is up, for a virtual machine to open. The machine holds its character
// device, so a port reaches it as it does any interface.
class Tap : Pinned {
 public:
  // Makes it, unless it exists. Throws an InputError for a bad name, and otherwise a RunError.
  explicit Tap(std::string name);
  // Removes a tap that it made, unless a machine still holds it.
  ~Tap();

 private:
  void make() const;
  void bring_up(unsigned more_flags) const;

  std::string name_;
  bool is_ours_ = false;
};

}  // namespace triode
