# Turns a file into rows.
target_sources(analysis PRIVATE reader/csv.c reader/number.c reader/reader.c reader/row.c)
