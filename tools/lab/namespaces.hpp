#pragma once

#include <functional>
#include <string>
#include <vector>

#include "triode/emu_core/diagnostics.hpp"
#include "triode/emu_core/files/descriptor.hpp"

namespace triode {

// Its message says what would allow them.
class NamespacesNotAllowed : public RunError {
 public:
  using RunError::RunError;
};

// Lets this process make networks. If it lacks the privilege, it moves into a user namespace of
// its own, so it must have only one thread.
void gain_network_privilege();

class NetworkNamespace {
 public:
  // A new one, with no name. The kernel removes it, with its interfaces, once this object and the
  // processes inside it are gone, however they go.
  NetworkNamespace();
  // One that exists, such as /proc/1/ns/net. Throws a RunError.
  explicit NetworkNamespace(const std::string& path);

  // Runs `action` inside it.
  void visit(const std::function<void()>& action) const;
  // Those that this process may see.
  [[nodiscard]] std::vector<pid_t> processes() const;
  bool operator==(const NetworkNamespace& other) const;

  [[nodiscard]] const Descriptor& descriptor() const { return descriptor_; }

 private:
  Descriptor descriptor_;
};

}  // namespace triode
