# Dependencies point one way: verbs -> launcher, render -> model -> reader -> support.
add_library(analysis STATIC
  support/files.c support/map.c support/memory.c support/message.c support/output.c support/utf8.c
  reader/csv.c reader/number.c reader/reader.c reader/row.c
  model/amount.c model/audit.c model/calls.c model/id_set.c model/kernels.c model/process.c
  model/profile.c model/rank.c model/totals.c model/warnings.c
  render/json.c render/json_writer.c render/page.c render/table.c render/text.c render/units.c
  launcher/child.c launcher/environment.c launcher/preload.c launcher/traces.c)
include(sources/sources.cmake)

# The target has another name than the file, because the library is called syncprof too.
add_executable(syncprof_command main.c verbs/report.c verbs/run.c verbs/verb.c)
target_link_libraries(syncprof_command PRIVATE analysis)
set_target_properties(syncprof_command PROPERTIES
  OUTPUT_NAME syncprof RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
