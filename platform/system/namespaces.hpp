// Creates and enters Linux network namespaces.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "triode/emu_core/diagnostics.hpp"
#include "triode/platform/files/descriptor.hpp"

namespace triode {

// Thrown when this process may not create namespaces. The message says how to allow it.
class NamespacesNotAllowed : public RunError {
 public:
  using RunError::RunError;
};

// Lets this process create network namespaces. If it lacks the privilege, it moves into a user
// namespace of its own, so it must have only one thread.
void gain_network_privilege();

class NetworkNamespace {
 public:
  // Creates an unnamed namespace. The kernel removes it, with its interfaces, once this object and
  // the processes inside it are gone, however they end.
  NetworkNamespace();
  // Opens an existing namespace, such as /proc/1/ns/net. Throws a RunError.
  explicit NetworkNamespace(const std::string& path);

  // Runs `action` inside the namespace, on a temporary thread, and waits for it.
  void visit(const std::function<void()>& action) const;
  // The processes inside the namespace that this process may see.
  [[nodiscard]] std::vector<pid_t> processes() const;
  bool operator==(const NetworkNamespace& other) const;

  [[nodiscard]] const Descriptor& descriptor() const { return descriptor_; }

 private:
  Descriptor descriptor_;
};

}  // namespace triode
