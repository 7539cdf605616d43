triode_room(packet_threads
  INCLUDES emu_core
  USES Boost::context Boost::fiber
  PUBLIC_HEADERS packet_thread.hpp program.hpp tables.hpp thread.hpp
  SUPPORT_HEADERS xtxn.hpp
  SOURCES
    engine/dispatch.cpp
    engine/fiber.cpp
    engine/fiber_scheduler.cpp
    engine/reorder.cpp
    engine/thread_context.cpp
    engine/thread_pool.cpp
    packet_thread.cpp
    thread.cpp
    timing/chip_timing.cpp)
