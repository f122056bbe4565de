target_sources(preload_core PRIVATE
  sites/borrowing.c sites/elf_image.c sites/interpreter.c sites/memo.c sites/modules.c
  sites/native_stack.c sites/pages.c sites/peek.c sites/python_code.c sites/python_files.c
  sites/python_frames.c sites/site.c sites/site_table.c sites/unwinder.c
  sites/workspace.c)
# libgcc, which is linked after the optimizer has run, needs a function of this file.
set_source_files_properties(sites/unwinder.c PROPERTIES COMPILE_OPTIONS -fno-lto)
# An unwinder of our own: glibc's backtrace would dlopen libgcc_s inside the program's call.
target_link_options(preload_core INTERFACE -static-libgcc)
