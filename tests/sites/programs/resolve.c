/* Usage: resolve TRACE CELL...   prints each one's source in five fields, and then the sentence
 *        resolve TRACE           stores the sources in the trace; exits 1 if it added none */
#include "analysis/input/rows.h"
#include "analysis/sources/sources.h"
#include "analysis/support/memory.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static enum row_answer take_meta(void *sources, const struct row *row, struct problem *problem)
{
    (void)problem;
    if (row->kind == KIND_META)
        sources_add_meta(sources, row);
    return ROW_TAKEN;
}

int main(int count, char **words)
{
    if (count == 2)
        return !sources_store(words[1]);
    struct problem problem;
    struct sources *sources = sources_new();
    bool is_read = count > 2 && rows_read(words[1], take_meta, sources, NULL, &problem);
    if (!is_read) {
        sources_free(sources);
        return 2;
    }

    size_t cells = (size_t)count - 2;
    struct source *found = allocate_zeroed(cells * sizeof *found);
    char *sentence = sources_resolve(sources, (const char *const *)words + 2, cells, found);
    for (const struct source *next = found; next < found + cells; next++)
        printf("%s\t%s\t%s\t%" PRId64 "\t%d\n", next->label, next->function, next->path, next->line,
               next->in_library);
    puts(sentence ? sentence : "");
    free(sentence);
    free(found);
    sources_free(sources);
    return 0;
}
