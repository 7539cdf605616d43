triode_room(tools
  INCLUDES pcap_io straggler
  USES nlohmann_json::nlohmann_json Threads::Threads
  SOURCES
    lab/demo.cpp
    lab/namespaces.cpp
    lab/process.cpp
    lab/star.cpp
    report/report.cpp
    report/switch_report.cpp
    report/training_report.cpp
    switch/appliance.cpp
    switch/config.cpp
    switch/live.cpp
    switch/port_spec.cpp
    switch/replay.cpp)

add_executable(triode_command cli/main.cpp cli/commands.cpp cli/tables.cpp)
target_link_libraries(triode_command
  PRIVATE triode_internal CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)
target_compile_definitions(triode_command PRIVATE TRIODE_VERSION="${PROJECT_VERSION}")
set_target_properties(triode_command PROPERTIES
  OUTPUT_NAME triode
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
