triode_folder(chip
  INCLUDES timer_threads
  SUBFOLDERS core programs .
  PUBLIC_HEADERS core/bridge_settings.hpp core/chip.hpp firmware.hpp programs/bridge.hpp
    programs/responder.hpp)
