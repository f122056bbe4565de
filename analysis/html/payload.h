/* Writes the JSON inside a page, and keeps its lists within their room. */
#ifndef SYNCPROF_HTML_PAYLOAD_H
#define SYNCPROF_HTML_PAYLOAD_H

#include "analysis/render/json_writer.h"

typedef void payload_writer(struct json *json, const void *context);

/* With no indentation, and no `<` that could end the element. With no `out` it only counts. Gives
 * the bytes. */
size_t payload_write(payload_writer *write, const void *context, FILE *out);

/* Text for people, as the terminal would show it, and cut if it is absurdly long. */
void payload_text(struct json *json, const char *key, const char *text);
/* The same, and frees it. */
void payload_owned(struct json *json, const char *key, char *text);

struct list {
    /* Writes the first `rows`, and says how many more there are. */
    void (*write)(struct json *json, const void *context, size_t rows);
    const void *context;
    size_t count;
    size_t limit; /* the user's, which holds whatever the size; or 0 */
    size_t usual_rows, room_bytes;
};

void payload_list(struct json *json, struct list list);

#endif
