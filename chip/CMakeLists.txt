triode_room(chip
  INCLUDES timer_threads
  SOURCES chip.cpp programs/bridge.cpp programs/responder.cpp)
