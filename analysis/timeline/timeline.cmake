# The sources behind syncprof timeline.
