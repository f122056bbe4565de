#include "analysis/render/table.h"

#include "analysis/support/utf8.h"

#define COLUMN_GAP 2
#define ROW_INDENT "  "

struct line {
    enum style style;
    const char *indent;
    char *label;
    bool has_figures;
    struct figure figures[TABLE_MAX_FIGURES];
};

struct widths {
    size_t label;
    size_t figures[TABLE_MAX_FIGURES];
};

static void release_line(void *element)
{
    struct line *line = element;
    free(line->label);
}

static const UT_icd line_type = {.sz = sizeof(struct line), .dtor = release_line};

static void add_line(struct table *table, enum style style, const char *indent, const char *label,
                     const struct figure *figures)
{
    struct line line = {style, indent, utf8_printable(label), .has_figures = figures};
    if (figures)
        memcpy(line.figures, figures, table->figure_count * sizeof *figures);
    utarray_push_back(&table->lines, &line);
}

void table_begin(struct table *table, const char *title, const struct figure *headings,
                 size_t figure_count)
{
    table->figure_count = figure_count;
    utarray_init(&table->lines, &line_type);
    add_line(table, STYLE_HEADING, "", title, headings);
}

void table_add_row(struct table *table, const char *label, const struct figure *figures)
{
    add_line(table, STYLE_PLAIN, ROW_INDENT, label, figures);
}

void table_add_text(struct table *table, enum style style, const char *indent, const char *text)
{
    add_line(table, style, indent, text, NULL);
}

static size_t label_width(const struct line *line)
{
    return strlen(line->indent) + utf8_width(line->label);
}

static size_t larger(size_t a, size_t b)
{
    return a > b ? a : b;
}

/* Figures get the room that they need, and labels what is left. */
static struct widths measure(const struct table *table, const struct line *lines, size_t count)
{
    struct widths widths = {0};
    size_t used = 0;
    for (size_t column = 0; column < table->figure_count; column++) {
        for (size_t i = 0; i < count; i++)
            widths.figures[column] =
                larger(widths.figures[column], COLUMN_GAP + strlen(lines[i].figures[column].text));
        used += widths.figures[column];
    }
    for (size_t i = 0; i < count; i++)
        if (lines[i].has_figures && used + label_width(&lines[i]) <= PAGE_COLUMNS)
            widths.label = larger(widths.label, label_width(&lines[i]));
    return widths;
}

static void print_line(const struct table *table, const struct line *line,
                       const struct widths *widths, const struct page *page)
{
    size_t padding = widths->label;
    if (line->has_figures && label_width(line) <= widths->label) {
        fputs(line->indent, page->out);
        page_styled(page, line->style, line->label);
        padding -= label_width(line);
    } else {
        page_paragraph(page, line->style, line->indent, line->label);
    }
    if (!line->has_figures)
        return;
    for (size_t column = 0; column < table->figure_count; column++) {
        padding += widths->figures[column];
        if (!*line->figures[column].text)
            continue;
        fprintf(page->out, "%*s", (int)padding, line->figures[column].text);
        padding = 0;
    }
    fputc('\n', page->out);
}

void table_end(struct table *table, const struct page *page)
{
    const struct line *lines = utarray_front(&table->lines);
    size_t count = utarray_len(&table->lines);
    struct widths widths = measure(table, lines, count);
    fputc('\n', page->out);
    for (size_t i = 0; i < count; i++)
        print_line(table, &lines[i], &widths, page);
    utarray_done(&table->lines);
}
