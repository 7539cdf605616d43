triode_room(photonics
  INCLUDES chip
  SOURCES
    datapath/core.cpp
    datapath/datapath.cpp
    datapath/model.cpp
    datapath/preamble.cpp
    fibre/operation.cpp
    fibre/site.cpp
    files/arrays.cpp
    files/safetensors.cpp
    lightning/client.cpp
    lightning/program.cpp
    lightning/wire.cpp
    serving/cores.cpp
    serving/study.cpp
    serving/study_file.cpp)
