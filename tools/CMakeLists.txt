triode_room(tools
  INCLUDES pcap_io photonics planning straggler
  USES nlohmann_json::nlohmann_json pugixml::pugixml Threads::Threads ${CMAKE_DL_LIBS}
  SOURCES
    analysis/analyze.cpp
    analysis/records_file.cpp
    analysis/steps_file.cpp
    analysis/summary.cpp
    control/fleet.cpp
    control/metrics.cpp
    control/plan_change.cpp
    control/requests.cpp
    control/role_requests.cpp
    control/services.cpp
    inference/fibre_report.cpp
    inference/infer.cpp
    inference/serving_report.cpp
    inference/transports.cpp
    lab/attach.cpp
    lab/demo.cpp
    lab/host_offloads.cpp
    lab/ip_command.cpp
    lab/live_run.cpp
    lab/namespaces.cpp
    lab/process.cpp
    lab/standing_lab.cpp
    lab/testbed.cpp
    lab/udp_traffic.cpp
    plan/drawing.cpp
    plan/plan_file.cpp
    plan/plan_report.cpp
    plan/planned.cpp
    report/cut_input.cpp
    report/report.cpp
    report/switch_report.cpp
    report/tables_report.cpp
    report/timing_report.cpp
    report/trace_file.cpp
    report/training_report.cpp
    report/version.cpp
    scenario/fibre_reader.cpp
    scenario/job_reader.cpp
    scenario/job_summary.cpp
    scenario/limits.cpp
    scenario/node_config.cpp
    scenario/outcome.cpp
    scenario/placement.cpp
    scenario/planner_settings.cpp
    scenario/request_reader.cpp
    scenario/request_summary.cpp
    scenario/roles.cpp
    scenario/scenario.cpp
    scenario/straggler_reader.cpp
    scenario/topology_reader.cpp
    scenario/traffic_source.cpp
    sim/auditor.cpp
    sim/host.cpp
    sim/requester.cpp
    sim/simulation.cpp
    sim/trainee.cpp
    sim/virtual_fabric.cpp
    sweep/design.cpp
    sweep/interval.cpp
    sweep/plot.cpp
    sweep/result_tables.cpp
    sweep/results_folder.cpp
    sweep/shard.cpp
    sweep/sweep.cpp
    switch/adder.cpp
    switch/appliance.cpp
    switch/cable.cpp
    switch/chip_config.cpp
    switch/compiler.cpp
    switch/config.cpp
    switch/drop_advice.cpp
    switch/explore.cpp
    switch/job_config.cpp
    switch/jobs.cpp
    switch/lightning_config.cpp
    switch/live.cpp
    switch/outputs.cpp
    switch/pace.cpp
    switch/port_config.cpp
    switch/port_spec.cpp
    switch/recorder.cpp
    switch/recording.cpp
    switch/replay.cpp
    switch/stored_defaults.cpp
    switch/watchdog.cpp
    topology/gml.cpp
    topology/graph_file.cpp
    topology/graphml.cpp
    topology/steiner_file.cpp)
# It changes with every source, and so must not take its folder along.
set_source_files_properties(report/version.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
triode_digest_sources(triode_tools "${PROJECT_BINARY_DIR}/rooms/tools/triode/version_digest.hpp")
triode_link("${CMAKE_CURRENT_SOURCE_DIR}/python" "${PROJECT_BINARY_DIR}/python")

foreach(source model_aggregation multicast_admission speed/aggregation_in_memory
               speed/bare_forwarder speed/flood)
  cmake_path(GET source FILENAME benchmark)
  add_executable(${benchmark} benchmarks/${source}.cpp)
  target_link_libraries(${benchmark} PRIVATE triode_internal fmt::fmt)
  set_target_properties(${benchmark} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
endforeach()

add_executable(triode_command
  cli/analysis_table.cpp
  cli/cells.cpp
  cli/crash_notice.cpp
  cli/inference_commands.cpp
  cli/inference_tables.cpp
  cli/main.cpp
  cli/plan_commands.cpp
  cli/plan_tables.cpp
  cli/printing.cpp
  cli/progress.cpp
  cli/reference.cpp
  cli/replay_commands.cpp
  cli/scenario_commands.cpp
  cli/scenario_tables.cpp
  cli/switch_arguments.cpp
  cli/switch_commands.cpp
  cli/switch_tables.cpp
  cli/worker_commands.cpp
  cli/worker_tables.cpp)
triode_unify(triode_command)
target_link_libraries(triode_command
  PRIVATE triode_internal CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)
set_target_properties(triode_command PROPERTIES
  OUTPUT_NAME triode
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
add_custom_command(TARGET triode_command POST_BUILD VERBATIM
  COMMAND triode_command --write-reference "${PROJECT_BINARY_DIR}"
  BYPRODUCTS "${PROJECT_BINARY_DIR}/triode.1" "${PROJECT_BINARY_DIR}/triode.bash")
