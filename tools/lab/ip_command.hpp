#pragma once

#include <string>
#include <vector>

#include "triode/tools/lab/process.hpp"

namespace triode {

// Runs iproute2's `ip`. A failure is a RunError that quotes it.
class IpCommand {
 public:
  explicit IpCommand(const Interruptions& interruptions);

  void run(const NetworkNamespace& inside, std::vector<std::string> arguments) const {
    run(inside, std::move(arguments), nullptr);
  }

  struct End {
    const NetworkNamespace& inside;
    std::string name;
  };
  // Both ends are down.
  void add_veth(const End& near, const End& far, std::size_t mtu) const;

 private:
  void run(const NetworkNamespace& inside, std::vector<std::string> arguments,
           const Descriptor* passes_on) const;

  const Interruptions& interruptions_;
  std::string path_;
};

}  // namespace triode
