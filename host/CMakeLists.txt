triode_folder(host INCLUDES platform SUBFOLDERS . PUBLIC_HEADERS app.hpp)
