#include "analysis/verbs/filters.h"

#include "format/settings.h"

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
    return OPTIONS_READ;
}
