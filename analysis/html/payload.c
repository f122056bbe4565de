#include "analysis/html/payload.h"

#include "analysis/html/room.h"
#include "analysis/support/measure.h"
#include "analysis/support/memory.h"
#include "analysis/support/utf8.h"

#include <stdlib.h>

struct sink {
    FILE *out;
    size_t bytes;
    bool in_indent;
};

/* In JSON a line break is never inside a string, and a `<` always is. */
static ssize_t filter(void *cookie, const char *bytes, size_t count)
{
    static const char less_than[] = "\\u003c";
    struct sink *sink = cookie;
    for (const char *at = bytes; at < bytes + count; at++) {
        sink->in_indent = *at == '\n' || (sink->in_indent && *at == ' ');
        if (sink->in_indent)
            continue;
        size_t length = *at == '<' ? sizeof less_than - 1 : 1;
        sink->bytes += length;
        if (sink->out)
            fwrite_unlocked(*at == '<' ? less_than : at, 1, length, sink->out);
    }
    return (ssize_t)count;
}

size_t payload_write(payload_writer *write, const void *context, FILE *out)
{
    struct sink sink = {.out = out};
    struct json json = {.out = fopencookie(&sink, "w", (cookie_io_functions_t){.write = filter})};
    if (!json.out)
        memory_exhausted();
    write(&json, context);
    fclose(json.out);
    return sink.bytes;
}

void payload_text(struct json *json, const char *key, const char *text)
{
    text = text ? text : "";
    size_t length = utf8_fit(text, TEXT_COLUMNS);
    char *cut = format_text("%.*s%s", (int)length, text, text[length] ? "..." : "");
    char *printable = utf8_printable(cut);
    json_text(json, key, printable);
    free(printable);
    free(cut);
}

void payload_owned(struct json *json, const char *key, char *text)
{
    payload_text(json, key, text);
    free(text);
}

static void write_list(struct json *json, const void *context)
{
    const struct list *list = context;
    list->write(json, list->context, list->count);
}

void payload_list(struct json *json, struct list list)
{
    size_t rows = list.limit ? list.limit : list.usual_rows;
    list.count = rows < list.count ? rows : list.count;
    for (size_t bytes; !list.limit && list.count &&
                       (bytes = payload_write(write_list, &list, NULL)) > list.room_bytes;)
        list.count = (size_t)scale((int64_t)list.count, (int64_t)list.room_bytes, (int64_t)bytes);
    write_list(json, &list);
}
