#include "analysis/verbs/report_options.h"

#include "analysis/html/html.h"
#include "analysis/verbs/filters.h"

#define MISUSE(...) verb_misuse(&report_verb, __VA_ARGS__)

static int read_format(struct report_options *options, const char *name)
{
    static renderer *const renderers[FORMAT_COUNT] = {[FORMAT_TEXT] = render_text,
                                                      [FORMAT_JSON] = render_json,
                                                      [FORMAT_CSV] = render_csv,
                                                      [FORMAT_MARKDOWN] = render_markdown,
                                                      [FORMAT_HTML] = render_html};
    enum format format = FORMAT_TEXT;
    bool is_folded = strcmp(name, "folded") == 0; /* which no other verb has */
    int status = is_folded ? OPTIONS_READ : verb_read_format(&report_verb, name, &format);
    options->render = is_folded ? render_folded : renderers[format];
    options->has_format = true;
    return status;
}

static int read_table(struct view *view, const char *name)
{
    for (view->only = sheets; view->only < sheets + SHEET_COUNT; view->only++)
        if (strcmp(name, view->only->name) == 0)
            return OPTIONS_READ;
    return MISUSE("unknown table '%s'", name);
}

static int read_weight(struct report_options *options, const char *name)
{
    options->has_weight = true;
    for (options->view.weight = 0; options->view.weight < WEIGHT_COUNT; options->view.weight++)
        if (strcmp(name, weight_words[options->view.weight].key) == 0)
            return OPTIONS_READ;
    return MISUSE("--weight takes gpu, launch_overhead, waiting or idle, not '%s'", name);
}

static int check_folded(const struct report_options *options)
{
    if (options->render != render_folded)
        return options->has_weight ? MISUSE("--weight is for --format folded") : OPTIONS_READ;
    return options->view.only || options->view.limit || options->sort
               ? MISUSE("--format folded has no tables for --table, --sort or --limit")
               : OPTIONS_READ;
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
    case 'W':
        return read_weight(options, optarg);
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
    static const struct option known[] = {{"format", required_argument, NULL, 'f'},
                                          {"f", required_argument, NULL, 'f'},
                                          {"output", required_argument, NULL, 'o'},
                                          {"table", required_argument, NULL, 't'},
                                          {"sort", required_argument, NULL, 's'},
                                          {"limit", required_argument, NULL, 'l'},
                                          {"name", required_argument, NULL, 'n'},
                                          FILTER_OPTIONS,
                                          {"weight", required_argument, NULL, 'W'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    *options = (struct report_options){.render = render_text};
    struct filters filters = {.verb = &report_verb, .selection = &options->selection};
    for (int option; (option = getopt_long(argc, argv, ":o:h", known, NULL)) != -1;) {
        int status = read_option(options, option, argv, &filters);
        if (status != OPTIONS_READ)
            return status;
    }
    int status = filters_check(&filters);
    status = status == OPTIONS_READ ? check_folded(options) : status;
    return status == OPTIONS_READ && options->sort ? check_sort(options) : status;
}
