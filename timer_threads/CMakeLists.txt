triode_folder(timer_threads INCLUDES packet_threads SUBFOLDERS . PUBLIC_HEADERS tasks.hpp)
