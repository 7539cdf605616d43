triode_room(timer_threads INCLUDES packet_threads SOURCES timer_threads.cpp)
