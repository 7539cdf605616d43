triode_folder(photonics
  INCLUDES chip planning
  SUBFOLDERS files datapath lightning fibre planning serving)
