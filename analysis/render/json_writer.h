/* Writes indented JSON. A key is NULL at the top and inside a list. */
#ifndef SYNCPROF_RENDER_JSON_WRITER_H
#define SYNCPROF_RENDER_JSON_WRITER_H

#include "analysis/support/map.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Set `out`, and zero the rest. */
struct json {
    FILE *out;
    int depth;
    bool has_members;
};

/* The brackets are { and } for an object, and [ and ] for a list. */
void json_open(struct json *json, const char *key, char bracket);
void json_close(struct json *json, char bracket);

/* NULL and "" become null. Bytes that are not UTF-8 become U+FFFD. */
void json_text(struct json *json, const char *key, const char *text);

/* The first `bytes` of a text as they go between quotes, for a writer with a layout of its own. */
void json_escape(FILE *out, const char *text, size_t bytes);

/* UNMEASURED becomes null. */
void json_number(struct json *json, const char *key, int64_t number);
void json_tenths(struct json *json, const char *key, int64_t tenths);
void json_flag(struct json *json, const char *key, bool flag);
/* What is not finite becomes null. */
void json_real(struct json *json, const char *key, double number);

/* Writes a map as a list of objects. */
void json_list(struct json *json, const char *key, const struct map *records,
               void (*write_members)(struct json *json, const void *record));

#endif
