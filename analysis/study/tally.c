#include "analysis/study/tally.h"

#include "analysis/support/containers.h"
#include "analysis/support/measure.h"
#include "analysis/support/units.h"
#include "analysis/support/utf8.h"

#define SHORT_NAME_COLUMNS 60
/* Beside a name that has this much of the time, the others are only counted. */
#define NEARLY_ALL_PERCENT 90

void tally_add(struct map *tally, const char *name, int64_t time_ns)
{
    size_t length = strlen(name);
    struct share *share = map_obtain(tally, name, length, sizeof *share + length + 1);
    memcpy(share->name, name, length + 1);
    add_capped(&share->time_ns, time_ns);
}

static int by_time(const void *left, const void *right)
{
    const struct share *a = left, *b = right;
    int order = descending(a->time_ns, b->time_ns);
    return order ? order : strcmp(a->name, b->name);
}

void tally_sort(struct map *tally)
{
    map_sort(tally, by_time);
}

/* The last word among a template's arguments that says what the kernel computes; or NULL. */
static const char *operation_in(const char *arguments, int *length)
{
    static const char word[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
    static const char *const signs[] = {"unctor", "_kernel", "Ops", "cutlass_"};
    const char *operation = NULL;
    for (const char *each = arguments; *each; each += most((int64_t)strspn(each, word), 1)) {
        size_t bytes = strspn(each, word);
        for (size_t i = 0; i < COUNT_OF(signs); i++) {
            if (memmem(each, bytes, signs[i], strlen(signs[i]))) {
                operation = each;
                *length = (int)bytes;
            }
        }
    }
    return operation;
}

/* The namespaces go first, and then a template's other arguments. */
char *short_name(const char *name)
{
    if (utf8_width(name) <= SHORT_NAME_COLUMNS)
        return copy_text(name);
    for (const char *colons; (colons = strstr(name, "::")) && colons < name + strcspn(name, "<( ");)
        name = colons + 2;
    int base = (int)strcspn(name, "<"), length = 0;
    const char *operation =
        utf8_width(name) > SHORT_NAME_COLUMNS ? operation_in(name + base, &length) : NULL;
    char *whole =
        operation ? format_text("%.*s<%.*s>", base, name, length, operation) : copy_text(name);
    size_t fitting = utf8_fit(whole, SHORT_NAME_COLUMNS);
    char *text = format_text("%.*s%s", (int)fitting, whole, whole[fitting] ? "..." : "");
    free(whole);
    return text;
}

char *tally_text(const struct map *tally, size_t shown)
{
    size_t count = map_count(tally);
    int64_t total_ns = 0;
    for (const struct share *share = map_first(tally); share; share = map_next(share))
        add_capped(&total_ns, share->time_ns);

    char *text = copy_text("");
    const struct share *share = map_first(tally);
    if (share && reaches(share->time_ns, NEARLY_ALL_PERCENT, total_ns))
        shown = 1;
    for (size_t i = 0; share && i < shown; i++, share = map_next(share)) {
        char *name = short_name(share->name);
        append_text(&text, "%s`%s`", i == 0 ? "" : i + 1 == count ? " and " : ", ", name);
        if (count > 1)
            append_text(&text, " (%s)", units_share(share->time_ns, total_ns).text);
        free(name);
    }
    if (share)
        append_text(&text, " and %zu more", count - shown);
    return text;
}
