triode_folder(host INCLUDES platform SUBFOLDERS .)
