triode_folder(packet_threads
  INCLUDES emu_core
  SUBFOLDERS . timing engine
  USES Boost::context Boost::fiber
  PUBLIC_HEADERS likeness.hpp packet_thread.hpp program.hpp tables.hpp thread.hpp verdict.hpp
    xtxn.hpp)
