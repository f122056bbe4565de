/* The most that each part of a page may take. A page must stay under 10 MB, which is what mail
 * servers commonly accept, whatever the trace. Only --limit can ask for more. */
#ifndef SYNCPROF_HTML_ROOM_H
#define SYNCPROF_HTML_ROOM_H

#define KB ((size_t)1000)

#define TIMELINES_BYTES (5000 * KB) /* all together, like the next */
#define TABLES_BYTES (3000 * KB)
#define PLOT_BYTES (400 * KB)
#define FLAME_BYTES (500 * KB)
#define FINDINGS_BYTES (200 * KB)
#define NOTICES_BYTES (50 * KB) /* the warnings, and the gates */
/* Of the text report that stands in where scripts do not run, before it is escaped. */
#define FALLBACK_COLUMNS 32000

/* A trace's names have 160 characters, but a file from elsewhere may have megabytes. */
#define TEXT_COLUMNS 1200

/* More than these would only slow the page down. */
#define USUAL_TABLE_ROWS 5000
#define USUAL_STEP_ROWS 1000 /* the plot shows the rest */
#define USUAL_FRAMES 20000
#define USUAL_DOTS 1500
#define USUAL_FINDINGS 100
#define USUAL_NOTICES 100

#endif
