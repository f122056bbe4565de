# The sources behind syncprof doctor.
