triode_room(tools
  INCLUDES pcap_io straggler
  USES nlohmann_json::nlohmann_json Threads::Threads ${CMAKE_DL_LIBS}
  SOURCES
    analysis/analyze.cpp
    analysis/records_file.cpp
    analysis/summary.cpp
    control/metrics.cpp
    control/requests.cpp
    control/services.cpp
    lab/attach.cpp
    lab/demo.cpp
    lab/ip_command.cpp
    lab/namespaces.cpp
    lab/process.cpp
    lab/star.cpp
    report/report.cpp
    report/switch_report.cpp
    report/tables_report.cpp
    report/timing_report.cpp
    report/trace_file.cpp
    report/training_report.cpp
    switch/appliance.cpp
    switch/cable.cpp
    switch/chip_config.cpp
    switch/compiler.cpp
    switch/config.cpp
    switch/explore.cpp
    switch/jobs.cpp
    switch/live.cpp
    switch/outputs.cpp
    switch/pace.cpp
    switch/port_config.cpp
    switch/port_spec.cpp
    switch/recorder.cpp
    switch/recording.cpp
    switch/replay.cpp)

add_executable(model_aggregation bench/model_aggregation.cpp)
target_link_libraries(model_aggregation PRIVATE triode_internal fmt::fmt)
set_target_properties(model_aggregation PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")

add_executable(triode_command
  cli/analysis_table.cpp
  cli/cells.cpp
  cli/crash_notice.cpp
  cli/main.cpp
  cli/printing.cpp
  cli/progress.cpp
  cli/replay_commands.cpp
  cli/switch_arguments.cpp
  cli/switch_commands.cpp
  cli/switch_tables.cpp
  cli/worker_commands.cpp
  cli/worker_tables.cpp)
target_link_libraries(triode_command
  PRIVATE triode_internal CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)
target_compile_definitions(triode_command PRIVATE TRIODE_VERSION="${PROJECT_VERSION}")
set_target_properties(triode_command PROPERTIES
  OUTPUT_NAME triode
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
