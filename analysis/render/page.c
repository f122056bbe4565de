#include "analysis/render/page.h"

#include "analysis/support/measure.h"
#include "analysis/support/memory.h"
#include "analysis/support/utf8.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static void print_styled(const struct page *page, enum style style, const char *text, size_t length)
{
    static const char *const codes[] = {
        [STYLE_HEADING] = "1", [STYLE_NAME] = "36", [STYLE_WARNING] = "33"};
    if (page->colour && style != STYLE_PLAIN)
        fprintf(page->out, "\033[%sm%.*s\033[0m", codes[style], (int)length, text);
    else
        fwrite(text, 1, length, page->out);
}

void page_styled(const struct page *page, enum style style, const char *text)
{
    print_styled(page, style, text, strlen(text));
}

/* As in "12 ms". */
static bool parts_a_figure(const char *space)
{
    static const char *const units[] = {"ns", "us", "ms", "s", "B", "KiB", "MiB", "GiB", "GB"};
    for (size_t i = 0; i < sizeof units / sizeof *units; i++) {
        size_t length = strlen(units[i]);
        if (strncmp(space + 1, units[i], length) == 0 && !isalnum((unsigned char)space[1 + length]))
            return isdigit((unsigned char)space[-1]);
    }
    return false;
}

/* Breaks at a space, unless that would leave over half of the line empty. */
static size_t line_length(const char *text, size_t columns)
{
    size_t fitting = utf8_fit(text, columns);
    if (!text[fitting])
        return fitting;
    const char *space = memrchr(text, ' ', fitting + 1);
    if (space && space > text && parts_a_figure(space))
        space = memrchr(text, ' ', (size_t)(space - text));
    return space && (size_t)(space - text) > fitting / 2 ? (size_t)(space - text) : fitting;
}

void page_paragraph(const struct page *page, enum style style, const char *lead, const char *text)
{
    char *printable = utf8_printable(text);
    const char *rest = printable;
    size_t indent = strlen(lead);
    do {
        size_t length = line_length(rest, PAGE_COLUMNS - indent);
        fprintf(page->out, "%*s", (int)indent, rest == printable ? lead : "");
        print_styled(page, style, rest, length);
        fputc('\n', page->out);
        rest += length;
        rest += strspn(rest, " ");
    } while (*rest);
    free(printable);
}

void page_draft(struct draft_page *draft, const struct page *like)
{
    draft->page = (struct page){open_memstream(&draft->text, &draft->bytes), like->colour};
    if (!draft->page.out)
        memory_exhausted();
}

bool page_settle(struct draft_page *draft, const struct page *page, size_t *lines)
{
    if (fclose(draft->page.out) != 0)
        memory_exhausted();
    size_t count = 0;
    for (size_t i = 0; i < draft->bytes; i++)
        count += draft->text[i] == '\n';
    bool fits = count <= *lines;
    if (fits) {
        fwrite(draft->text, 1, draft->bytes, page->out);
        *lines -= count;
    }
    free(draft->text);
    return fits;
}

const char *page_bar(int64_t level)
{
    static const char *const bars[PAGE_BARS] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    return bars[up_to(level, PAGE_BARS - 1)];
}

int page_take_phrases(const char **text, size_t room)
{
    static const char separator[] = " | ";
    const char *line = *text, *end = strchr(line, '\0');
    for (const char *at = line; strlen(line) > room && (at = strstr(at, separator)); at++)
        end = (size_t)(at - line) <= room || !*end ? at : end;
    *text = end + (*end ? strlen(separator) : 0);
    return (int)(end - line);
}
