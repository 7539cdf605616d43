triode_room(chip
  INCLUDES timer_threads
  USES ${CMAKE_DL_LIBS}
  PUBLIC_HEADERS chip.hpp firmware.hpp options.hpp programs/bridge.hpp
    programs/bridge_settings.hpp programs/responder.hpp
  SOURCES
    catalogue.cpp
    chip.cpp
    control/request_server.cpp
    control/sockets.cpp
    loader/library_file.cpp
    loader/option_reader.cpp
    loader/program_library.cpp
    loader/shared_library.cpp
    programs/bridge.cpp
    programs/responder.cpp
    switch.cpp)
