triode_folder(straggler
  INCLUDES aggregation
  SUBFOLDERS . analysis
  PUBLIC_HEADERS policy.hpp)
