#include "analysis/verbs/filters.h"

#include "analysis/support/memory.h"
#include "format/settings.h"

#include <stdlib.h>
#include <string.h>

/* The unit is required, since the trace has nanoseconds and people think in seconds. */
static int read_time(const struct verb *verb, int64_t *time_ns, const char *option,
                     const char *text)
{
    *time_ns = value_of_time_ns(text);
    if (*time_ns != BAD_VALUE)
        return OPTIONS_READ;
    return verb_misuse(verb, "%s takes a time with its unit, such as 1.5s or 200ms, not '%s'",
                       option, text);
}

static int read_steps(const struct verb *verb, struct selection *selection, const char *text)
{
    const char *dash = strchr(text, '-');
    char *first = format_text("%.*s", (int)strcspn(text, "-"), text);
    selection->first_step = value_of_number(first, UINT32_MAX);
    selection->last_step = dash ? value_of_number(dash + 1, UINT32_MAX) : selection->first_step;
    free(first);
    if (selection->first_step >= 1 && selection->last_step >= selection->first_step)
        return OPTIONS_READ;
    return verb_misuse(verb,
                       "--step takes a step's number, from 1, or the first and last of several, "
                       "such as 20-30, not '%s'",
                       text);
}

int filters_read_option(struct filters *filters, int option, char **argv)
{
    struct selection *selection = filters->selection;
    switch (option) {
    case 'F':
        return read_time(filters->verb, &selection->from_ns, "--from", optarg);
    case 'T':
        filters->has_end = true;
        return read_time(filters->verb, &selection->to_ns, "--to", optarg);
    case 'r':
        selection->range = optarg;
        return OPTIONS_READ;
    case 'S':
        return read_steps(filters->verb, selection, optarg);
    case 'p':
        selection->per = optarg;
        return OPTIONS_READ;
    case 'w':
        selection->skip_warmup = true;
        return OPTIONS_READ;
    default:
        return verb_bad_option(filters->verb, option, argv);
    }
}

int filters_check(const struct filters *filters)
{
    if (filters->has_end && filters->selection->to_ns <= filters->selection->from_ns)
        return verb_misuse(filters->verb, "--to must be later than --from, and than the start");
    /* Steps and warm-up are found from the whole trace, but that need not be in memory. */
    const struct selection *selection = filters->selection;
    if (selection->from_ns || selection->to_ns || selection->first_step)
        memory_be_frugal();
    return OPTIONS_READ;
}
