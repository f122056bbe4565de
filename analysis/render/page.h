/* Lays text out in PAGE_COLUMNS columns. Everything that passes through is made printable. */
#ifndef SYNCPROF_RENDER_PAGE_H
#define SYNCPROF_RENDER_PAGE_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define PAGE_COLUMNS 100

struct page {
    FILE *out;
    bool colour;
};

enum style {
    STYLE_PLAIN,
    STYLE_HEADING,
    STYLE_NAME,
    STYLE_WARNING
};

/* Printable text that is known to fit, with no line feed after it. */
void page_styled(const struct page *page, enum style style, const char *text);

/* A page in memory, to see whether something fits. It must not move. */
struct draft_page {
    struct page page;
    char *text;
    size_t bytes;
};

void page_draft(struct draft_page *draft, const struct page *like);
/* Ends it, and prints it on `page` if it has at most `*lines`, which it then takes away. */
bool page_settle(struct draft_page *draft, const struct page *page, size_t *lines);

/* Prints `lead`, which must be plain ASCII, and then `text`, wrapped to stay to its right. */
void page_paragraph(const struct page *page, enum style style, const char *lead, const char *text);

#define PAGE_BARS 8
/* One column of a chart, from 0. A level beyond either end gets the bar at that end. */
const char *page_bar(int64_t level);

/* Takes a line from phrases that " | " separates: as many as fit in `room`, and at least one. Gives
 * its length, and leaves `*text` at the next. */
int page_take_phrases(const char **text, size_t room);

#endif
