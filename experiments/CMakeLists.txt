triode_folder(experiments
  INCLUDES node
  SUBFOLDERS workload scenario plans sim lab sweep inference
  COLD scenario plans lab sweep inference
  USES Threads::Threads)
