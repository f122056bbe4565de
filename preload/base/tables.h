/* uthash and utlist, set up so that running out of memory never ends the program: an item that
 * could not be added is left with `hh.tbl` NULL. */
#ifndef SYNCPROF_TABLES_H
#define SYNCPROF_TABLES_H

#define HASH_NONFATAL_OOM 1
#include <uthash.h>
#include <utlist.h>

#endif
