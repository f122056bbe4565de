/* Puts sites in the trace. Writer only. */
#ifndef SYNCPROF_SITE_CELLS_H
#define SYNCPROF_SITE_CELLS_H

struct site;

/* Before a row that has the site is begun: writes any meta rows that its first mention needs. */
void site_introduce(struct site *site);
/* Inside that row. */
void site_write_cell(const struct site *site);

#endif
