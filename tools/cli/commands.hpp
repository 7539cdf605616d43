// What each command does with its arguments. Each prints its report and returns its exit code.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "triode/tools/cli/printing.hpp"
#include "triode/tools/control/requests.hpp"
#include "triode/tools/lab/attach.hpp"
#include "triode/tools/lab/standing_lab.hpp"
#include "triode/tools/sweep/plot.hpp"

namespace triode {

// What `run` and `replay` share.
struct SwitchArguments {
  std::optional<std::string> config;
  std::vector<std::string> overrides;
  std::optional<std::string> program;
  std::vector<std::string> ports;
  std::optional<std::string> trace;
  std::optional<std::string> capture;
  std::optional<std::string> events;
  std::optional<std::string> plan;
  std::string node;
};

struct RunArguments {
  std::string io = "auto";
  std::string wait = "3s";
  bool hotplug = false;
  std::optional<std::string> control;
  std::optional<std::uint16_t> metrics;
};

struct ReplayArguments {
  std::string own_name;  // as this command was called
  std::optional<std::string> capture;
  std::optional<std::string> filter;
  std::optional<std::string> output;
  std::optional<std::uint32_t> ports;
  std::optional<std::string> linger;
  std::optional<std::string> timing;
  std::optional<std::uint64_t> shuffle;
  std::optional<std::uint64_t> explore;
};

struct AnalyzeArguments {
  std::vector<std::string> captures;
  std::vector<std::uint16_t> ports;
  std::optional<std::string> threshold;
  std::optional<std::string> csv;
  std::optional<std::string> steps;
};

struct BuildArguments {
  std::string source;
  std::optional<std::string> output;
  std::vector<std::string> flags;
};

struct WorkerArguments {
  std::string root;
  std::optional<std::string> scenario;
  bool is_in_lab = false;
  unsigned job = 1;
  unsigned rank = 0;
  std::uint16_t port = 12'000;
  std::string size = "1MB";
  std::uint32_t iterations = 10;
  std::string compute = "0s";
  std::string pause = "0s";
  std::uint32_t pause_every = 10;
  std::string deadline = "30s";
};

struct ScenarioArguments {
  std::string file;
  std::vector<std::string> overrides;
  std::string timing = "fast";
  std::optional<std::string> capture;
};

struct PlanArguments {
  std::vector<std::string> algorithms;
  bool simulates = false;
  bool compares = false;
  std::optional<std::string> output;
  std::optional<std::string> drawing;
  std::optional<std::string> earlier;
  // For `tree` and `topology`.
  std::string graph;
  std::uint64_t seed = 1;
};

struct InferArguments {
  std::string model;
  std::string images;
  std::optional<std::string> labels;
  std::optional<std::size_t> first;
  std::optional<std::string> csv;
  std::size_t window = 1;
  std::string deadline = "10s";
  std::optional<std::string> server;
  std::optional<std::uint16_t> port;
  std::vector<std::string> noises;
  std::optional<std::uint64_t> seed;
  std::size_t seeds = 1;
  std::vector<std::string> overrides;
};

struct ControlArguments {
  std::vector<std::string> sockets;
  ControlRequest request;
  // For `apply`.
  std::string plan;
  std::optional<std::string> patience;
  std::optional<std::string> wait;
  bool removes_jobs = false;
};

struct StandingLabArguments {
  std::string name = StandingLab::usual_name;
  std::string node;
  std::vector<std::string> command;
};

struct SweepArguments {
  std::vector<std::string> axes;
  std::size_t seeds = 1;
  std::string folder;
  std::optional<std::string> shard;
  std::optional<std::size_t> processes;
  std::optional<std::string> figure;
};

int run_command(const SwitchArguments& box, const RunArguments& arguments, Output output);
int replay_command(const SwitchArguments& box, const ReplayArguments& arguments, Output output);
int analyze_command(const AnalyzeArguments& arguments, Output output);
int prepare_command(const std::string& interface, Output output);
int attach_command(const Attachment& attachment, Output output);
int build_command(const BuildArguments& arguments, Output output);
int control_command(const ControlArguments& arguments, Output output);
int apply_command(const ControlArguments& arguments, Output output);
int plan_command(const ScenarioArguments& source, const PlanArguments& arguments, Output output);
int plan_tree_command(const PlanArguments& arguments, Output output);
int plan_topology_command(const PlanArguments& arguments, Output output);
int plan_fibre_command(const ScenarioArguments& source, bool simulates, Output output);
int infer_command(const InferArguments& arguments, Output output);
int serving_command(const ScenarioArguments& study, Output output);
int worker_command(const WorkerArguments& arguments, Output output);
int demo_command(Output output);
int sim_command(const ScenarioArguments& scenario, Output output);
int sweep_command(const ScenarioArguments& scenario, const SweepArguments& arguments,
                  Output output);
int plot_command(const PlotRequest& request, Output output);
int lab_run_command(const ScenarioArguments& scenario, Output output);
int lab_up_command(const ScenarioArguments& scenario, const StandingLabArguments& lab,
                   Output output);
int lab_exec_command(const StandingLabArguments& lab);
int lab_down_command(const StandingLabArguments& lab, Output output);

}  // namespace triode
