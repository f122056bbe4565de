#include "analysis/html/document.h"

#include "analysis/html/room.h"
#include "analysis/support/memory.h"
#include "analysis/support/utf8.h"

#include <stdlib.h>

/* html.cmake makes these: the page, with its style and script, cut where the two parts go. */
static const unsigned char before_text[] = {
#include "before_text.inc"
};
static const unsigned char before_data[] = {
#include "before_data.inc"
};
static const unsigned char after_data[] = {
#include "after_data.inc"
};

static void write_fallback(const struct document *document, FILE *out)
{
    char *text = NULL;
    size_t bytes = 0;
    FILE *memory = open_memstream(&text, &bytes);
    if (!memory)
        memory_exhausted();
    document->write_text(document->context, memory);
    if (fclose(memory) != 0)
        memory_exhausted();
    const char *end = text + utf8_fit(text, FALLBACK_COLUMNS);
    for (const char *at = text; at < end; at++) {
        if (*at == '<' || *at == '&')
            fputs(*at == '<' ? "&lt;" : "&amp;", out);
        else
            fputc(*at, out);
    }
    fputs(*end ? "..." : "", out);
    free(text);
}

static void write_data(struct json *json, const void *context)
{
    const struct document *document = context;
    json_open(json, NULL, '{');
    json_text(json, "version", SYNCPROF_VERSION);
    document->write_members(json, document->context);
    json_close(json, '}');
}

void document_write(const struct document *document, FILE *out)
{
    fwrite(before_text, 1, sizeof before_text, out);
    write_fallback(document, out);
    fwrite(before_data, 1, sizeof before_data, out);
    payload_write(write_data, document, out);
    fwrite(after_data, 1, sizeof after_data, out);
}
