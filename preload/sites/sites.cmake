target_sources(preload_core PRIVATE sites/site_cells.c)
