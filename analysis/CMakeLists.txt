# Dependencies point one way:
# verbs -> doctor -> launcher; html, timeline -> render -> diff, report -> sketch, findings -> job
#       -> model -> trace -> sources -> reader -> support.
# But sketch/ takes a hung program's unfinished calls from timeline/extras.h and backlog.h.
add_library(analysis STATIC
  support/catalog.c support/files.c support/map.c support/memory.c support/message.c support/order.c
  support/output.c support/quantile.c support/units.c support/utf8.c
  trace/label.c trace/link_calls.c trace/link_places.c trace/link_ranges.c trace/load.c
  trace/trace.c
  model/blind_spots.c model/lost_rows.c
  model/amount.c model/audit.c model/awaited.c model/calls.c model/estimate.c model/event_pairs.c
  model/id_set.c model/kernels.c model/model.c model/phases.c model/process.c model/ranges.c
  model/readings.c model/replay.c model/selection.c model/sites.c model/spans.c
  model/split.c model/stopwatches.c model/study.c model/tally.c model/timers.c model/totals.c
  model/examine.c model/warnings.c model/windows.c
  job/folders.c job/job.c job/meetings.c job/roll.c job/runs.c job/straggler.c
  findings/dialect.c findings/finding.c findings/findings.c findings/suspects.c findings/verdict.c
  findings/frequent_sync.c findings/hidden_sync.c findings/host_gap.c findings/launch_bound.c
  findings/needless_sync.c findings/pageable_copy.c findings/queue_full.c findings/warmup.c
  findings/frequent_alloc.c findings/straggler.c findings/wrong_timer.c
  report/cells.c report/profile.c report/sheets.c report/slices.c
  diff/align.c diff/causes.c diff/collect.c diff/collect_calls.c diff/collect_ranges.c
  diff/collect_waits.c diff/conditions.c diff/diff.c diff/edges.c diff/estimates.c
  diff/gates.c diff/join.c diff/ledger.c diff/replacements.c
  diff/metrics.c diff/minor.c diff/moves.c diff/numbers.c diff/side.c diff/statistics.c
  diff/tests.c diff/verdict.c diff/words.c
  render/diff_csv.c render/diff_json.c render/diff_markdown.c render/diff_rows.c render/diff_text.c
  render/escapes.c render/json_traces.c
  render/csv.c render/figures.c render/json.c render/json_writer.c render/markdown.c render/page.c
  render/table.c render/text.c render/text_answer.c render/text_run.c render/text_tables.c
  launcher/child.c launcher/environment.c launcher/preload.c launcher/repeats.c
  launcher/traces.c)
include(doctor/doctor.cmake)
include(html/html.cmake)
include(reader/reader.cmake)
include(sources/sources.cmake)
include(timeline/timeline.cmake)
target_link_libraries(analysis PUBLIC m)

# The target has another name than the file, because the library is called syncprof too.
add_executable(syncprof_command
  main.c verbs/diff.c verbs/doctor.c verbs/filters.c verbs/report.c verbs/report_options.c
  verbs/run.c verbs/timeline.c verbs/verb.c)
target_link_libraries(syncprof_command PRIVATE analysis)
set_target_properties(syncprof_command PROPERTIES
  OUTPUT_NAME syncprof RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# Each row passes through many small functions.
set_target_properties(analysis syncprof_command PROPERTIES
  INTERPROCEDURAL_OPTIMIZATION ${SYNCPROF_LTO})
