/* The limits on resolving sites, with their reasons. A trace may come from anyone. */
#ifndef SYNCPROF_SOURCES_TUNING_H
#define SYNCPROF_SOURCES_TUNING_H

/* For all of a trace's modules together. addr2line takes about 10 s on a gigabyte of debug info. */
#define RESOLVE_DEADLINE_MS 30000
/* About 30 frames for each of 100,000 sites, or the line tables of 10 MB of code. */
#define MAX_TOOL_OUTPUT_BYTES (256 << 20)
/* Twice what the preload writes. */
#define MAX_SITE_FRAMES 128
/* Real files have a few dozen of each, and a few hundred bytes of notes. */
#define MAX_ELF_HEADERS 4096
#define MAX_ELF_NOTE_BYTES 4096
/* A longer symbol is shown cut and mangled. */
#define MAX_SYMBOL_BYTES 4096
/* A framework's library has a million, which so take a few hundred reads. */
#define SYMBOLS_IN_A_BLOCK 4096
/* Small enough to stay in the processor's cache, and far longer than any row about a site. */
#define SCAN_BLOCK_BYTES (256 << 10)

#endif
