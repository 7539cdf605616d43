triode_folder(pcap_io
  INCLUDES platform
  SUBFOLDERS . files live
  USES PkgConfig::nl PkgConfig::pcap Threads::Threads)
