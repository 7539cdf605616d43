// Runs iproute2's `ip`. A failure is a RunError that quotes it.
#pragma once

#include "triode/platform/system/namespaces.hpp"
#include "triode/platform/system/signal_guard.hpp"

namespace triode {

class IpCommand {
 public:
  explicit IpCommand(const SignalGuard& signals);

  void run(const NetworkNamespace& inside, std::vector<std::string> arguments,
           const Descriptor* passes_on = nullptr) const;

  struct End {
    const NetworkNamespace& inside;
    std::string name;
  };
  // Both ends are down.
  void add_veth(const End& near, const End& far, std::size_t mtu) const;

 private:
  const SignalGuard& signals_;
  std::string path_;
};

}  // namespace triode
