triode_room(packet_threads
  INCLUDES emu_core
  USES Boost::context Boost::fiber
  SOURCES dispatch.cpp fiber.cpp reorder.cpp thread.cpp thread_pool.cpp)
