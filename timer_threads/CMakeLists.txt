triode_room(timer_threads INCLUDES packet_threads PUBLIC_HEADERS tasks.hpp SOURCES timer_threads.cpp)
