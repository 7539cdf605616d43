triode_room(emu_core
  USES Boost::headers hwy::hwy Threads::Threads tomlplusplus::tomlplusplus
  PUBLIC_HEADERS id.hpp memory/value_type.hpp time/units.hpp
  SOURCES
    diagnostics.cpp
    fabric/egress.cpp
    fabric/ledger.cpp
    files/safe_file.cpp
    files/settings.cpp
    files/toml_file.cpp
    memory/sum_table.cpp
    memory/vector_math.cpp
    net/address.cpp
    net/checksum.cpp
    net/datagram.cpp
    net/frame.cpp
    net/headers.cpp
    time/clock.cpp
    time/event_loop.cpp
    time/quantities.cpp)
