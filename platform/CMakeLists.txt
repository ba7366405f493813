add_library(tacho_platform OBJECT)
tacho_add_folders(tacho_platform .)
tacho_library_part(tacho_platform)
