target_sources(preload_core PRIVATE sites/site.c sites/site_cells.c)
