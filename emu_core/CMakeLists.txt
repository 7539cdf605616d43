triode_room(emu_core
  USES hwy::hwy nlohmann_json::nlohmann_json Threads::Threads tomlplusplus::tomlplusplus ZLIB::ZLIB
       ${CMAKE_DL_LIBS}
  PUBLIC_HEADERS
    fabric/port.hpp
    id.hpp
    memory/value_type.hpp
    net/address.hpp
    net/bytes.hpp
    net/checksum.hpp
    net/datagram.hpp
    net/frame.hpp
    net/headers.hpp
    pinned.hpp
    time/units.hpp
  SUPPORT_HEADERS
    memory/array_store.hpp
    memory/hash_store.hpp
    memory/payload_store.hpp
    memory/store.hpp
    memory/sum_store.hpp
  SOURCES
    diagnostics.cpp
    fabric/departures.cpp
    fabric/egress.cpp
    fabric/ledger.cpp
    fabric/link.cpp
    fabric/network.cpp
    fabric/shapes.cpp
    fabric/topology.cpp
    files/csv.cpp
    files/input_stream.cpp
    files/json_tree.cpp
    files/lock_file.cpp
    files/safe_file.cpp
    files/settings.cpp
    files/toml_file.cpp
    files/whole_file.cpp
    memory/store.cpp
    memory/sum_store.cpp
    memory/vector_math.cpp
    net/address.cpp
    net/bytes.cpp
    net/checksum.cpp
    net/datagram.cpp
    net/frame.cpp
    net/headers.cpp
    net/ip_packet.cpp
    net/nested_message.cpp
    net/segments.cpp
    net/transport.cpp
    solver/linear_program.cpp
    time/clock.cpp
    time/event_loop.cpp
    time/quantities.cpp)
# Its internal headers include Boost's.
target_link_libraries(triode_emu_core PUBLIC Boost::headers)
target_link_libraries(triode_internal INTERFACE Boost::headers)

add_library(triode_solver MODULE solver/coin.cpp)
target_include_directories(triode_solver PRIVATE "${PROJECT_BINARY_DIR}/rooms/emu_core")
target_link_libraries(triode_solver PRIVATE PkgConfig::cbc)
set_target_properties(triode_solver PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
add_dependencies(triode triode_solver)
