#pragma once

#include "triode/emu_core/files/descriptor.hpp"

namespace triode {

// Lets this process make networks. If it lacks the privilege, it moves into a user namespace of
// its own, so it must have only one thread. A RunError says what would allow it.
void gain_network_privilege();

// A network namespace with no name. The kernel removes it, with its interfaces, once this object
// and the processes inside it are gone, however they go.
class NetworkNamespace {
 public:
  NetworkNamespace();

  [[nodiscard]] const Descriptor& descriptor() const { return descriptor_; }

 private:
  Descriptor descriptor_;
};

}  // namespace triode
