triode_folder(chip
  INCLUDES timer_threads
  SUBFOLDERS core programs .
  PUBLIC_HEADERS core/bridge_settings.hpp core/chip.hpp core/table_writer.hpp firmware.hpp
    programs/bridge.hpp programs/controller.hpp programs/responder.hpp)
