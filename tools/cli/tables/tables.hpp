// Formats each command's report as text tables, for when --json is not given.
#pragma once

#include "triode/experiments/apps/live_app.hpp"
#include "triode/experiments/inference/fibre_report.hpp"
#include "triode/experiments/inference/infer.hpp"
#include "triode/experiments/lab/demo.hpp"
#include "triode/experiments/lab/standing_lab.hpp"
#include "triode/experiments/plans/apply_plan.hpp"
#include "triode/experiments/plans/graph_reports.hpp"
#include "triode/experiments/scenario/scenario_report.hpp"
#include "triode/experiments/sim/plan_comparison.hpp"
#include "triode/experiments/sweep/plot.hpp"
#include "triode/experiments/sweep/sweep.hpp"
#include "triode/experiments/workload/training_report.hpp"
#include "triode/node/jobs/job_requests.hpp"
#include "triode/node/switch/tables_report.hpp"
#include "triode/photonics/serving/serving_report.hpp"
#include "triode/straggler/analysis/analysis_report.hpp"

namespace triode {

std::string switch_table(const SwitchReport& report);
std::string analysis_table(const AnalysisReport& report);
std::string worker_table(const TrainingReport& report);
std::string demo_table(const DemoReport& report);
std::string scenario_table(const ScenarioReport& report);
std::string sweep_table(const SweepReport& report);
std::string plot_table(const PlotReport& report);
std::string lab_up_table(const LabDescription& report);
std::string lab_down_table(const LabDownReport& report);

// For the user's own numbers.
std::string measures_table(const MeasuresReport& measures);
std::string apps_table(const ScenarioReport& report);
std::string programs_table(const ScenarioReport& report);
std::string live_app_table(const LiveAppReport& report);

// For `triode plan`.
std::string plan_table(const PlanReport& report);
std::string comparison_table(const ComparisonReport& report);
std::string steiner_table(const SteinerReport& report);
std::string topology_table(const TopologyReport& report);

// For inference in the network.
std::string inference_table(const InferReport& report);
std::string serving_table(const ServingReport& report);
std::string fibre_table(const FibreReport& report);
std::string requests_table(const ScenarioReport& report);

// For `triode ctl`.
std::string apply_table(const ApplyReport& report);
std::string counters_table(const SwitchReport& report);
std::string tables_table(const TablesReport& report);
std::string entries_table(const TablePage& report);
std::string jobs_table(const JobsReport& report);
std::string health_table(const JobsReport& report);
std::string job_change_table(const JobChange& report);

}  // namespace triode
