triode_folder(experiments
  INCLUDES node
  SUBFOLDERS workload scenario plans apps sim lab sweep inference
  COLD scenario plans lab sweep inference
  USES Threads::Threads)
