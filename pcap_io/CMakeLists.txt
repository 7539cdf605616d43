triode_room(pcap_io
  INCLUDES emu_core
  USES PkgConfig::pcap Threads::Threads
  SOURCES
    files/capture_file.cpp
    files/capture_reader.cpp
    files/frame_filter.cpp
    files/link_layer.cpp
    files/merged_captures.cpp
    files/pcap_format.cpp
    files/pcapng_format.cpp
    files/pcapng_writer.cpp
    live/interface.cpp
    live/live_port.cpp
    live/offload.cpp
    live/packet_ring.cpp
    live/packet_sender.cpp
    live/raw_receiver.cpp
    live/tap.cpp
    pcap_handle.cpp)
