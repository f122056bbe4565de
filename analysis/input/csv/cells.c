#include "analysis/input/csv/cells.h"

#include "analysis/support/memory.h"

#include <stdlib.h>
#include <string.h>

void cells_init(struct cells *cells, char separator)
{
    *cells = (struct cells){.ends_cell = {[0] = true, ['"'] = true, ['\r'] = true, ['\n'] = true},
                            .separator = separator,
                            .text = allocate_array(MAX_CELLS, sizeof(char *))};
    cells_set_separator(cells, separator);
}

void cells_set_separator(struct cells *cells, char separator)
{
    cells->ends_cell[(unsigned char)cells->separator] = false;
    cells->ends_cell[(unsigned char)separator] = true;
    cells->separator = separator;
}

/* Unquotes in place the text after an opening quote. Gives what follows its close, or NULL. */
static char *unquote(char *text)
{
    /* Up to the first doubled quote, which few cells have, nothing needs to move. */
    char *to = strchrnul(text, '"');
    for (char *from = to; *from; *to++ = *from++) {
        if (*from == '"' && *++from != '"') {
            *to = '\0';
            return from;
        }
    }
    return NULL;
}

bool cells_split(struct cells *cells, char *text, int64_t line, struct problem *problem)
{
    const char separator = cells->separator;
    char **found = cells->text;
    size_t count = 0;
    for (char *cursor = text;; *cursor++ = '\0') {
        if (count == MAX_CELLS)
            return FAIL(problem, line, "the row has over %d cells", MAX_CELLS);
        while (*cursor == ' ')
            cursor++;
        char *cell = found[count++] = cursor;
        if (*cursor == '"') {
            found[count - 1] = ++cell;
            cursor = unquote(cell);
            if (!cursor)
                return FAIL(problem, line, "a quote is never closed");
            while (*cursor == ' ')
                cursor++;
        } else {
            while (!cells->ends_cell[(unsigned char)*cursor])
                cursor++;
            for (char *end = cursor; end > cell && end[-1] == ' ';)
                *--end = '\0';
        }
        if (*cursor == separator)
            continue;
        cells->count = count;
        if (*cursor == '\r' || *cursor == '\n')
            return FAIL(problem, line, "a lone %s; end every line in the same way",
                        *cursor == '\r' ? "carriage return" : "line feed");
        return !*cursor || FAIL(problem, line, "cell %zu is only partly quoted", count);
    }
}

bool cells_are_blank(const struct cells *cells, size_t first)
{
    for (size_t i = first; i < cells->count; i++)
        for (const char *cursor = cells->text[i]; *cursor; cursor++)
            if (*cursor != ' ' && *cursor != '\t')
                return false;
    return true;
}

void cells_release(struct cells *cells)
{
    free(cells->text);
}
