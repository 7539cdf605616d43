triode_folder(node
  INCLUDES pcap_io straggler photonics
  SUBFOLDERS loader config control jobs programs switch recording live replay
  COLD loader config control jobs programs live
  USES Threads::Threads ${CMAKE_DL_LIBS})
