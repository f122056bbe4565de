# Turns the sites of a trace into source lines.
target_sources(analysis PRIVATE
  sources/addr2line.c sources/first_file.c sources/module_file.c sources/native.c
  sources/site_records.c sources/sources.c sources/store.c sources/tool.c sources/users_frame.c)
