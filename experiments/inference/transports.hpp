// The two ways in which `triode infer` reaches a switch.
#pragma once

#include "triode/node/config/switch_config.hpp"
#include "triode/photonics/lightning/client.hpp"

namespace triode {

struct ClientTask {
  const photonics::ImageSet& images;
  photonics::ClientSettings settings;
  photonics::AnswerHandler on_answer;
};

// Both return the number of requests that were sent again. They throw an InputError if the switch
// rejects a request, and a RunError if it falls silent.

// Runs a switch inside this process, and sends to its port 1.
std::uint64_t ask_in_virtual_time(const SwitchConfig& config, std::uint16_t udp_port,
                                  const ClientTask& task);
std::uint64_t ask_over_udp(Ipv4Address server, std::uint16_t udp_port, const ClientTask& task);

}  // namespace triode
