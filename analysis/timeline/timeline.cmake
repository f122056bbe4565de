# The sources behind syncprof timeline.
target_sources(analysis PRIVATE
  timeline/backlog.c timeline/chrome_json.c timeline/draft.c timeline/draw_calls.c
  timeline/draw_ranges.c timeline/draw_waits.c timeline/drawing.c timeline/extras.c
  timeline/lineup.c timeline/overlaps.c timeline/timeline.c timeline/tracks.c)
