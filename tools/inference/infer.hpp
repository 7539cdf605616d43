// `triode infer`: a data set, sent through a `lightning` switch as packets.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "triode/emu_core/net/address.hpp"
#include "triode/photonics/lightning/client.hpp"
#include "triode/tools/report/report.hpp"

namespace triode {

struct InferPlan {
  std::string model;  // a file; or, for a server, a name
  std::string images;
  std::optional<std::string> labels;
  std::optional<std::size_t> first;  // so many images, and not all
  std::optional<std::string> csv;
  photonics::ClientSettings client;

  // A live switch, or else one in virtual time with these settings.
  std::optional<Ipv4Address> server;
  std::uint16_t udp_port = photonics::usual_inference_port;
  std::vector<std::string> overrides;
  std::vector<double> noises;  // a run for each, with each seed
  std::size_t seeds = 1;

  std::function<void(double share)> on_progress;
};

// Throws an InputError or a RunError.
Report infer(const InferPlan& plan);

}  // namespace triode
