#include "triode/tools/lab/star.hpp"

#include <fmt/core.h>

#include "triode/tools/lab/ip_command.hpp"

namespace triode {

Star::Star(std::size_t hosts, const Interruptions& interruptions) : hosts_(hosts) {
  const IpCommand ip{interruptions};
  for (std::size_t index = 0; index < hosts; ++index) {
    const NetworkNamespace& host = hosts_[index];
    ip.add_veth({centre_, interface_to(index)}, {host, "eth0"}, 1500);
    ip.run(centre_, {"link", "set", interface_to(index), "up"});
    ip.run(host, {"address", "add", fmt::format("10.0.0.{}/24", index + 1), "dev", "eth0"});
    ip.run(host, {"link", "set", "eth0", "up"});
  }
}

std::string Star::interface_to(std::size_t index) { return fmt::format("port{}", index + 1); }

}  // namespace triode
