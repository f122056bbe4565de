/* Puts a page's JSON into the embedded files of web/. */
#ifndef SYNCPROF_HTML_DOCUMENT_H
#define SYNCPROF_HTML_DOCUMENT_H

#include "analysis/html/payload.h"

struct document {
    payload_writer *write_members;
    /* The text form, for a reader that runs no scripts, such as a mail program's preview. */
    void (*write_text)(const void *context, FILE *out);
    const void *context;
};

void document_write(const struct document *document, FILE *out);

#endif
