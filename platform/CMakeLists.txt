triode_folder(platform
  INCLUDES emu_core
  SUBFOLDERS files formats system
  COLD formats
  USES nlohmann_json::nlohmann_json Threads::Threads tomlplusplus::tomlplusplus ZLIB::ZLIB
       ${CMAKE_DL_LIBS})
