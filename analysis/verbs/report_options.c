#include "analysis/verbs/report_options.h"

#define DIGITS "0123456789"
#define MISUSE(...) verb_misuse(&report_verb, __VA_ARGS__)

static int read_format(struct report_options *options, const char *name)
{
    static renderer *const renderers[FORMAT_COUNT] = {[FORMAT_TEXT] = render_text,
                                                      [FORMAT_JSON] = render_json,
                                                      [FORMAT_CSV] = render_csv,
                                                      [FORMAT_MARKDOWN] = render_markdown};
    enum format format = FORMAT_TEXT;
    int status = verb_read_format(&report_verb, name, &format);
    options->render = renderers[format];
    return status;
}

static int read_table(struct view *view, const char *name)
{
    for (view->only = sheets; view->only < sheets + SHEET_COUNT; view->only++)
        if (strcmp(name, view->only->name) == 0)
            return OPTIONS_READ;
    return MISUSE("unknown table '%s'", name);
}

/* The unit is required, since the trace has nanoseconds and people think in seconds. */
static int read_time(const struct verb *verb, int64_t *time_ns, const char *option,
                     const char *text)
{
    static const struct {
        const char *name;
        int64_t ns;
    } units[] = {{"ns", 1},     {"us", US},           {"ms", MS},
                 {"s", SECOND}, {"min", 60 * SECOND}, {"h", 3600 * SECOND}};
    char *unit = NULL;
    double number = strtod(text, &unit);
    bool is_plain = unit > text && unit == text + strspn(text, DIGITS ".");
    for (size_t i = 0; is_plain && i < COUNT_OF(units); i++) {
        if (strcmp(unit + (*unit == ' '), units[i].name) == 0 || (number == 0 && !*unit)) {
            double ns = number * (double)units[i].ns + 0.5;
            *time_ns = ns < (double)INT64_MAX ? (int64_t)ns : INT64_MAX;
            return OPTIONS_READ;
        }
    }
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

static int check_sort(const struct report_options *options)
{
    for (enum sheet_id id = 0; id < SHEET_COUNT; id++)
        if (view_shows(&options->view, id) && sheet_column(&sheets[id], options->sort))
            return OPTIONS_READ;
    const struct sheet *only = options->view.only;
    if (!only)
        return MISUSE("no table has a column '%s' to sort by", options->sort);
    char *keys = copy_text("");
    for (const struct column *column = only->columns; column->key; column++)
        append_text(&keys, "%s%s", *keys ? ", " : "", column->key);
    int status = MISUSE("%s has no column '%s', only %s", only->name, options->sort, keys);
    free(keys);
    return status;
}

static int read_option(struct report_options *options, int option, char **argv,
                       struct filters *filters)
{
    switch (option) {
    case 'f':
        return read_format(options, optarg);
    case 't':
        return read_table(&options->view, optarg);
    case 'l':
        return verb_read_limit(&report_verb, optarg, &options->view.limit);
    case 'o':
        options->output = strcmp(optarg, "-") == 0 ? NULL : optarg;
        break;
    case 's':
        options->sort = optarg;
        break;
    case 'n':
        options->selection.name = optarg;
        break;
    case 'h':
        return verb_help(&report_verb);
    default:
        return filters_read_option(filters, option, argv);
    }
    return OPTIONS_READ;
}

int report_options_read(struct report_options *options, int argc, char **argv)
{
    /* --f is spelled out, since it would otherwise be ambiguous as a short form of --format. */
    static const struct option known[] = {
        {"format", required_argument, NULL, 'f'}, {"f", required_argument, NULL, 'f'},
        {"output", required_argument, NULL, 'o'}, {"table", required_argument, NULL, 't'},
        {"sort", required_argument, NULL, 's'},   {"limit", required_argument, NULL, 'l'},
        {"name", required_argument, NULL, 'n'},   FILTER_OPTIONS,
        {"help", no_argument, NULL, 'h'},         {0}};
    *options = (struct report_options){.render = render_text};
    struct filters filters = {.verb = &report_verb, .selection = &options->selection};
    for (int option; (option = getopt_long(argc, argv, ":o:h", known, NULL)) != -1;) {
        int status = read_option(options, option, argv, &filters);
        if (status != OPTIONS_READ)
            return status;
    }
    int status = filters_check(&filters);
    return status == OPTIONS_READ && options->sort ? check_sort(options) : status;
}
