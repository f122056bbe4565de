/* Gives a meta row's value back as the preload wrote it, where a spreadsheet has respelled it. */
#ifndef SYNCPROF_SPREADSHEETS_META_VALUE_H
#define SYNCPROF_SPREADSHEETS_META_VALUE_H

#include "analysis/input/csv/values.h"

struct meta_value {
    char text[32];
};

/* May point the row's `detail` into `value`. */
bool meta_value_restore(struct meta_value *value, struct row *row, struct notation *notation,
                        struct problem *problem);

#endif
