/* Usage: resolve TRACE CELL...   prints each one's source in five fields, and then the sentence
 *        resolve TRACE           stores the sources in the trace; exits 1 if it added none */
#include "analysis/input/csv/reader.h"
#include "analysis/sources/sources.h"
#include "analysis/support/memory.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

int main(int count, char **words)
{
    if (count == 2)
        return !sources_store(words[1]);
    struct problem problem;
    struct reader *reader = count > 2 ? reader_open(words[1], &problem) : NULL;
    if (!reader)
        return 2;
    struct sources *sources = sources_new();
    struct row row;
    enum read_result result;
    while ((result = reader_next(reader, &row, &problem)) == READ_OK)
        if (row.kind == KIND_META)
            sources_add_meta(sources, &row);
    reader_close(reader);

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
    return result == READ_END ? 0 : 2;
}
