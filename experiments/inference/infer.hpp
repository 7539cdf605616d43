// `triode infer`: a data set, sent through a `lightning` switch as packets.
#pragma once

#include "triode/emu_core/net/address.hpp"
#include "triode/photonics/lightning/client.hpp"
#include "triode/platform/formats/report.hpp"

namespace triode {

struct InferOptions {
  std::string model;  // a file; or, for a server, a name
  std::string images;
  std::optional<std::string> labels;
  std::optional<std::size_t> first;  // use only the first N images
  std::optional<std::string> csv;
  photonics::ClientSettings client;

  // With `server`, requests go to a live switch. Otherwise they go to one in virtual time, which
  // `overrides` configures.
  std::optional<Ipv4Address> server;
  std::uint16_t udp_port = photonics::default_inference_port;
  std::vector<std::string> overrides;
  std::vector<double> noises;  // one run for each noise level and seed
  std::size_t seeds = 1;

  std::function<void(double share)> on_progress;
};

// One pass through the data set.
struct InferRun {
  Omittable<double> noise;  // this and the seed are unknown for a live switch
  Omittable<std::uint64_t> seed;
  std::optional<std::size_t> correct;  // if there are labels
  std::optional<double> accuracy;
  std::optional<TimeSummary> latency_us;
  std::uint64_t resent = 0;
  TRIODE_JSON_FIELDS(noise, seed, correct, accuracy, latency_us, resent)
};

struct InferReport {
  std::string model;
  bool live = false;
  std::size_t images = 0;
  std::vector<std::string> warnings;
  Inlined<InferRun> first_run;
  std::uint64_t cycles = 0;
  double datapath_us = 0;
  std::vector<std::int32_t> first_outputs;
  std::vector<InferRun> runs;
  TRIODE_JSON_FIELDS(model, live, images, warnings, first_run, cycles, datapath_us, first_outputs,
                     runs)
};

// Throws an InputError or a RunError.
InferReport infer(const InferOptions& options);

}  // namespace triode
