triode_room(pcap_io
  INCLUDES emu_core
  USES PkgConfig::pcap
  SOURCES
    capture_reader.cpp
    interface.cpp
    live_port.cpp
    offload.cpp
    packet_ring.cpp
    packet_sender.cpp
    pcapng_writer.cpp)
