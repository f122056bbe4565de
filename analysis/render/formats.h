/* The formats of a report. Each is one file that only prints what the model computed. */
#ifndef SYNCPROF_RENDER_FORMATS_H
#define SYNCPROF_RENDER_FORMATS_H

#include "analysis/model/profile.h"

#include <stdio.h>

void render_text(const struct profile *profile, FILE *out);
void render_json(const struct profile *profile, FILE *out);

#endif
