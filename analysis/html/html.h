/* A report or a diff as one web page. The C here writes what the page says as JSON, and the script
 * in web/ builds the page from that; web/types.js is the contract between them. */
#ifndef SYNCPROF_HTML_HTML_H
#define SYNCPROF_HTML_HTML_H

#include "analysis/render/diff_formats.h"
#include "analysis/render/formats.h"

/* These come first, with the same view or limit. On failure, they print why and give false. */
bool html_draw_timelines(struct profile *profile, const struct view *view);
bool html_draw_diff_timelines(struct diff *diff, size_t limit);

renderer render_html;
diff_renderer render_diff_html;

#endif
