/* An update as a terminal's screen. It sets no mode of the terminal, so there is none to restore.
 */
#ifndef SYNCPROF_WATCH_SCREEN_H
#define SYNCPROF_WATCH_SCREEN_H

#include "analysis/watch/watch.h"

enum drawing {
    DRAW_ONCE,  /* where the cursor is */
    DRAW_FIRST, /* at the top, once what was there has scrolled away */
    DRAW_AGAIN
};

void draw_screen(const struct watch *watch, enum drawing drawing, FILE *out);

#endif
