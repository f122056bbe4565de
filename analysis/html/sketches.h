/* The timelines in a page's JSON. */
#ifndef SYNCPROF_HTML_SKETCHES_H
#define SYNCPROF_HTML_SKETCHES_H

#include "analysis/html/payload.h"
#include "analysis/sketch/sketch.h"

extern const struct room html_room;

void html_timelines(struct json *json, const struct album *album);
/* Those of one finding or cause, in each timeline that has one. */
void html_moments(struct json *json, const struct album *album, const void *about);

void html_stretch(struct json *json, const char *key, struct stretch stretch);
/* The members of a StepPlace. */
void html_step_place(struct json *json, const struct step_place *step);

#endif
