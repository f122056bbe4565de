/* Mends a fault of GNU addr2line, seen in 2.40. In DWARF 5 a run of code belongs to its unit's file
 * 1 until the line table names another, but addr2line gives file 0. So a header's line is put in
 * the .cpp that included it, and a .cu's in nvcc's temporary file. readelf shows where those runs
 * are. */
#ifndef SYNCPROF_SOURCES_FIRST_FILE_H
#define SYNCPROF_SOURCES_FIRST_FILE_H

#include "analysis/sources/addr2line.h"

void first_file_mend(const struct module_file *file, struct map *addresses, int64_t deadline_ms);

#endif
