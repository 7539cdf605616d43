triode_folder(node
  INCLUDES pcap_io straggler photonics
  SUBFOLDERS loader config control jobs programs switch recording live replay testing
  COLD loader config control jobs programs live testing
  USES Threads::Threads ${CMAKE_DL_LIBS}
  PUBLIC_HEADERS testing/test_switch.hpp)
