/* syncprof timeline: turns traces into one picture for Perfetto. */
#include "analysis/timeline/timeline.h"

#include "analysis/job/folders.h"
#include "analysis/verbs/filters.h"

#include <stdlib.h>
#include <string.h>

static const char help[] =
    "Usage: syncprof timeline TRACE... [-o FILE.json] [OPTION...]\n"
    "\n"
    "Writes Chrome trace JSON, to open at https://ui.perfetto.dev: a track for each thread and\n"
    "stream, arrows from launch to kernel to wait, and NVTX ranges on the host and on the GPU.\n"
    "A TRACE is a file, a folder of them, or - for standard input. The ranks of a job share one\n"
    "clock, and repeated runs each start at 0.\n"
    "\n"
    "  -o, --output FILE  write the timeline to FILE instead of standard output\n"
    "\n"
    "Filters, as for report:\n"
    "  --from TIME, --to TIME  calls in this part of the run, such as 1.5s, 200ms or 2min\n"
    "  --skip-warmup      calls after warm-up, up to the last use of the GPU\n"
    "  --step N[-M]       calls of this step of the main loop, or of these; the first is 1\n"
    "  --per RANGE        take the NVTX ranges of this name for the steps\n"
    "  --range NAME       calls inside NVTX ranges of this name; * and ? are wildcards\n"
    "\n"
    "  -h, --help         show this help\n"
    "\n"
    "Exits 0, or 2 on bad usage, a trace that cannot be read exactly, or a write error.\n";

static int read_options(struct selection *selection, const char **output, int argc, char **argv)
{
    /* --s is spelled out, since it would otherwise be ambiguous as a short form of --skip-warmup.
     */
    static const struct option known[] = {{"output", required_argument, NULL, 'o'},
                                          FILTER_OPTIONS,
                                          {"s", no_argument, NULL, 'w'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    struct filters filters = {.verb = &timeline_verb, .selection = selection};
    for (int option; (option = getopt_long(argc, argv, ":o:h", known, NULL)) != -1;) {
        int status = OPTIONS_READ;
        if (option == 'o')
            *output = strcmp(optarg, "-") == 0 ? NULL : optarg;
        else if (option == 'h')
            status = verb_help(&timeline_verb);
        else
            status = filters_read_option(&filters, option, argv);
        if (status != OPTIONS_READ)
            return status;
    }
    return optind < argc ? filters_check(&filters)
                         : verb_misuse(&timeline_verb, "no trace was given");
}

static int timeline_main(int argc, char **argv)
{
    struct selection selection = {0};
    const char *output = NULL;
    int status = read_options(&selection, &output, argc, argv);
    if (status != OPTIONS_READ)
        return status;
    struct trace_list traces = {0};
    bool written = trace_list_fill(&traces, argv + optind, (size_t)(argc - optind), output) &&
                   timeline_write(traces.paths, traces.count, &selection, output);
    trace_list_release(&traces);
    return written ? EXIT_SUCCESS : EXIT_BAD_INPUT;
}

const struct verb timeline_verb = {
    .name = "timeline",
    .summary = "write a timeline for Perfetto",
    .help = help,
    .failure_status = EXIT_BAD_INPUT,
    .main = timeline_main,
};
