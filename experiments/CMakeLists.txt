triode_folder(experiments
  INCLUDES node
  SUBFOLDERS workload collectives scenario plans apps sim lab sweep inference profiles
  COLD scenario plans lab sweep inference profiles
  USES Threads::Threads)
