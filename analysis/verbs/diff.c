/* syncprof diff: says what changed between two sets of runs, and fails if too much did. */
#include "analysis/verbs/verb.h"

#include "analysis/audit/warnings.h"
#include "analysis/html/html.h"
#include "analysis/render/diff_formats.h"
#include "analysis/support/output.h"

#define EXIT_REGRESSION 1
#define KERNEL_PREFIX "kernel:"
#define MISUSE(...) verb_misuse(&diff_verb, __VA_ARGS__)

static const char help[] =
    "Usage: syncprof diff OLD NEW [OPTION...]\n"
    "\n"
    "Says what changed and why. Each side is a trace, - for standard input, or a folder of runs\n"
    "such as 'syncprof run --repeat 5 -o DIR' makes. Only repeated runs tell noise from change.\n"
    "If both sides have a main loop, its steps are compared, so the runs may differ in length.\n"
    "\n"
    "  --fail-above [METRIC=]PCT\n"
    "                     exit 1 if METRIC grew by more than PCT percent, beyond noise; it can\n"
    "                     be given several times\n"
    "  --per RANGE        compare the steady state per occurrence of this NVTX range, so that\n"
    "                     the runs may differ in length; * and ? are wildcards\n"
    "  --format FORMAT    text (the default), json, csv, markdown or html; that is a page with a\n"
    "                     plot and timelines, which works offline\n"
    "  -o, --output FILE  write the diff to FILE instead of standard output\n"
    "  --limit N|all      changes in each section (default: a screenful as text)\n"
    "  -h, --help         show this help\n"
    "\n"
    "Metrics:\n"
    "  step               the median step of the main loop\n"
    "  mean_step          the mean, with slow_steps and the work between_steps in it\n"
    "  steady             all the time after warm-up, which is the default\n"
    "  host_code, launch_overhead, waiting, transfers, allocation, profiler, gpu_busy, gpu_idle\n"
    "                     its parts\n"
    "  launches, copies, bytes, waits, allocations\n"
    "                     counts in it\n"
    "  kernel:TEXT        the execution of each kernel with TEXT in its name\n"
    "  wall, warmup, before_cuda, after_gpu, around_loop, teardown\n"
    "                     the whole run, and its one-time parts\n"
    "  outside            with --per, the steady state's time outside the range\n"
    "\n"
    "A step no more than 5% slower:\n"
    "  syncprof diff old new --fail-above step=5\n"
    "The same by an NVTX range, and no new waits in it:\n"
    "  syncprof diff old new --per step --fail-above 5 --fail-above waits=0\n"
    "\n"
    "Exits 0; 1 if a gate failed; or 2 on bad usage, a trace that cannot be read exactly, a\n"
    "gate that cannot know, or a write error.\n";

struct diff_options {
    diff_renderer *render;
    const char *output, *per;
    size_t rows;
    struct limit *limits;
    size_t limit_count;
    bool has_format;
};

static int read_metric(struct limit *limit, const char *name)
{
    if (strncmp(name, KERNEL_PREFIX, strlen(KERNEL_PREFIX)) == 0) {
        limit->kernel = name + strlen(KERNEL_PREFIX);
        return OPTIONS_READ;
    }
    for (limit->total = 0; limit->total < TOTAL_COUNT; limit->total++)
        if (strcmp(name, totals[limit->total].key) == 0)
            return OPTIONS_READ;
    return MISUSE("unknown metric '%s'", name);
}

static int read_limit(struct diff_options *options, char *text)
{
    char *equals = strrchr(text, '='), *number = equals ? equals + 1 : text, *rest = NULL;
    struct limit limit = {.total = TOTAL_STEADY, .percent = strtod(number, &rest)};
    if (rest == number || rest != number + strspn(number, "0123456789.") || rest[*rest == '%'] ||
        isinf(limit.percent))
        return MISUSE("--fail-above takes a percentage, such as 5 or waits=0, not '%s'", text);
    int status = OPTIONS_READ;
    if (equals) {
        *equals = '\0';
        status = read_metric(&limit, text);
    }
    options->limits = make_room(options->limits, options->limit_count, sizeof limit);
    options->limits[options->limit_count++] = limit;
    return status;
}

static int read_option(struct diff_options *options, int option, char **argv)
{
    static diff_renderer *const renderers[FORMAT_COUNT] = {[FORMAT_TEXT] = render_diff_text,
                                                           [FORMAT_JSON] = render_diff_json,
                                                           [FORMAT_CSV] = render_diff_csv,
                                                           [FORMAT_MARKDOWN] = render_diff_markdown,
                                                           [FORMAT_HTML] = render_diff_html};
    enum format format = FORMAT_TEXT;
    int status = OPTIONS_READ;
    switch (option) {
    case 'f':
        status = verb_read_format(&diff_verb, optarg, &format);
        options->render = renderers[format];
        options->has_format = true;
        return status;
    case 'a':
        return read_limit(options, optarg);
    case 'l':
        return verb_read_limit(&diff_verb, optarg, &options->rows);
    case 'p':
        options->per = optarg;
        return status;
    case 'o':
        options->output = strcmp(optarg, "-") == 0 ? NULL : optarg;
        return status;
    case 'h':
        return verb_help(&diff_verb);
    default:
        return verb_bad_option(&diff_verb, option, argv);
    }
}

static int read_options(struct diff_options *options, int argc, char **argv)
{
    static const struct option known[] = {{"format", required_argument, NULL, 'f'},
                                          {"fail-above", required_argument, NULL, 'a'},
                                          {"per", required_argument, NULL, 'p'},
                                          {"output", required_argument, NULL, 'o'},
                                          {"limit", required_argument, NULL, 'l'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    for (int option; (option = getopt_long(argc, argv, ":o:h", known, NULL)) != -1;) {
        int status = read_option(options, option, argv);
        if (status != OPTIONS_READ)
            return status;
    }
    if (argc - optind != SIDES)
        return MISUSE("two sides are needed, OLD and NEW, but %d %s given%s", argc - optind,
                      argc - optind == 1 ? "was" : "were",
                      argc - optind > SIDES ? "; put each side's traces in a folder" : "");
    if (is_standard_input(argv[optind]) && is_standard_input(argv[optind + 1]))
        return MISUSE("only one side can be standard input");
    for (size_t i = 0; i < options->limit_count; i++) {
        enum total total = options->limits[i].total;
        if (total == TOTAL_OUTSIDE && !options->per)
            return MISUSE("the metric %s needs --per", totals[total].key);
        if (totals[total].scope == IN_STEPS && options->per)
            return MISUSE("the metric %s does not go with --per, under which steady is the time of "
                          "one occurrence",
                          totals[total].key);
    }
    return OPTIONS_READ;
}

static int write_diff(const struct diff *diff, const struct diff_options *options)
{
    /* Nobody is likely to be reading a diff that goes to a file or a script. */
    if (options->output || options->render != render_diff_text) {
        bool has_sums = options->render == render_diff_json || options->render == render_diff_csv;
        warnings_print(&(has_sums ? diff : diff_for_people(diff))->warnings);
        for (const struct gate *gate = map_first(&diff->gates); gate; gate = map_next(gate))
            if (gate->result != GATE_PASSED)
                message("%s: %s", gate->result == GATE_FAILED ? "failed" : "warning",
                        gate->message);
    }
    FILE *out = output_open(options->output);
    if (!out)
        return EXIT_BAD_INPUT;
    options->render(diff, options->rows, out);
    if (!output_close(out, options->output))
        return EXIT_BAD_INPUT;
    if (!options->has_format)
        verb_suggest_format(options->output);
    return diff_has_failed(diff) ? EXIT_REGRESSION : EXIT_SUCCESS;
}

static int compare(char *const *paths, const struct diff_options *options)
{
    struct diff diff = {.sides = {{.path = paths[OLD]}, {.path = paths[NEW]}},
                        .per = options->per,
                        .limits = options->limits,
                        .limit_count = options->limit_count,
                        .for_timelines = options->render == render_diff_html};
    bool made = trace_list_fill(&diff.sides[OLD].traces, &paths[OLD], 1, options->output) &&
                trace_list_fill(&diff.sides[NEW].traces, &paths[NEW], 1, options->output) &&
                diff_make(&diff) &&
                (!diff.for_timelines || html_draw_diff_timelines(&diff, options->rows));
    int status = made ? write_diff(&diff, options) : EXIT_BAD_INPUT;
    diff_release(&diff);
    return status;
}

static int diff_main(int argc, char **argv)
{
    struct diff_options options = {.render = render_diff_text};
    int status = read_options(&options, argc, argv);
    if (status == OPTIONS_READ)
        status = compare(argv + optind, &options);
    free(options.limits);
    return status;
}

const struct verb diff_verb = {
    .name = "diff",
    .summary = "show what changed between two runs or sets of runs, and gate on it",
    .help = help,
    .failure_status = EXIT_BAD_INPUT,
    .main = diff_main,
};
