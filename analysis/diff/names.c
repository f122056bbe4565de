/* Gives each change a name that a sentence can bear. Long names of kernels often differ only in
 * what is cut, so those that would read alike get the words in which they differ. */
#include "analysis/diff/diff.h"

#include "analysis/study/tally.h"
#include "analysis/support/containers.h"

#include <ctype.h>

/* Of a word, on each side of where two names part. A mangled name is all one word. */
#define WORD_REACH 16

static int by_names(const void *left, const void *right)
{
    const struct change *a = *(struct change *const *)left, *b = *(struct change *const *)right;
    int order = strcmp(a->short_name, b->short_name);
    return order ? order : strcmp(a->name, b->name);
}

static size_t common_length(const char *a, const char *b)
{
    size_t length = 0;
    while (a[length] && a[length] == b[length])
        length++;
    return length;
}

static bool is_in_word(char character)
{
    return isalnum((unsigned char)character);
}

/* `partings` has a flag for each byte of the name. */
static void add_words(char **text, const char *name, const bool *partings)
{
    const char *separator = "";
    for (size_t at = 0, said = 0; name[at]; at++) {
        if (!partings[at] || at < said)
            continue;
        size_t from = at, to = at;
        while (from > said && at - from < WORD_REACH && is_in_word(name[from - 1]))
            from--;
        while (name[to] && !is_in_word(name[to]) && from == to)
            from = ++to;
        for (size_t end = to + WORD_REACH; to < end && is_in_word(name[to]);)
            to++;
        append_text(text, "%s%.*s", to > from ? separator : "", (int)(to - from), name + from);
        separator = to > from ? ", " : separator;
        said = to;
    }
}

/* Of names in order, each parts from the others where the common length so far gets shorter. */
static void tell_apart(struct change **alike, size_t count)
{
    size_t *common = allocate_array(count, sizeof *common); /* with the one before */
    for (size_t i = 1; i < count; i++)
        common[i] = common_length(alike[i - 1]->name, alike[i]->name);
    for (size_t i = 0; i < count; i++) {
        size_t length = strlen(alike[i]->name);
        bool *partings = allocate_array(length + 1, sizeof *partings);
        for (size_t j = i, at = length; j > 0; j--)
            partings[at = common[j] < at ? common[j] : at] = true;
        for (size_t j = i + 1, at = length; j < count; j++)
            partings[at = common[j] < at ? common[j] : at] = true;
        alike[i]->variant = copy_text("");
        add_words(&alike[i]->variant, alike[i]->name, partings);
        free(partings);
    }
    free(common);
}

void name_changes(struct diff *diff)
{
    struct change **kernels = NULL;
    size_t count = 0;
    for (struct change *each = map_first(&diff->changes); each; each = map_next(each)) {
        each->short_name = short_name(each->name);
        if (is_of_kernel(each) && each->status != STATUS_SAME) {
            kernels = make_room(kernels, count, sizeof(struct change *));
            kernels[count++] = each;
        }
    }
    sort_array(kernels, count, sizeof(struct change *), by_names);
    for (size_t from = 0, to = 0; from < count; from = to) {
        while (to < count && strcmp(kernels[from]->short_name, kernels[to]->short_name) == 0)
            to++;
        tell_apart(kernels + from, to - from);
    }
    free(kernels);
}
