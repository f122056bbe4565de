/* syncprof report: reads traces and prints what they say. */
#include "analysis/verbs/verb.h"

#include "analysis/html/html.h"
#include "analysis/job/folders.h"
#include "analysis/render/formats.h"
#include "analysis/support/output.h"
#include "analysis/verbs/report_options.h"

/* A loop of single launches can have millions, and their rows would dwarf the rest of a report. */
#define USUAL_STEPS 20000

static const char help[] =
    "Usage: syncprof report TRACE... [OPTION...]\n"
    "\n"
    "Says what bounds the program, where its time went and what to change, then gives tables.\n"
    "A TRACE is a file, a folder of them, or - for standard input. Several are summed, and the\n"
    "ranks of a job are also compared. It may be of torch.profiler or Nsight Systems.\n"
    "\n"
    "  --format FORMAT    text (the default), json, csv, markdown, html or folded; html is a page\n"
    "                     with plots and a timeline, which works offline, and folded is stacks\n"
    "                     for a flame graph\n"
    "  --weight WEIGHT    of those stacks: gpu (the default), launch_overhead, waiting or idle\n"
    "  -o, --output FILE  write the report to FILE instead of standard output\n"
    "  --table TABLE      only split, findings, ranges, timers, kernels, copies, waits, sites,\n"
    "                     calls, other_calls, ranks, steps, interludes, loops, idle, phases,\n"
    "                     modules, operators, graphs, devices, collectives, bursts or lines\n"
    "  --sort COLUMN      sort the tables that have it, largest first: count, exec, queue,\n"
    "                     launch_overhead, blocked, name or any other column of --format csv\n"
    "  --limit N|all      rows of each table (default: 10 as text, what fits as html,\n"
    "                     otherwise all)\n"
    "\n"
    "Filters:\n"
    "  --from TIME, --to TIME  calls in this part of the run, such as 1.5s, 200ms or 2min\n"
    "  --skip-warmup      calls after warm-up, up to the last use of the GPU\n"
    "  --step N[-M]       calls of this step of the main loop, or of these; the first is 1\n"
    "  --per RANGE        take the NVTX ranges of this name for the steps\n"
    "  --range NAME       calls inside NVTX ranges of this name; * and ? are wildcards\n"
    "  --name TEXT        calls whose kernel, function, site, operator or module has this in its "
    "name\n"
    "\n"
    "  -h, --help         show this help\n"
    "\n"
    "Exits 0, or 2 on bad usage, a trace that cannot be read exactly, or a write error.\n";

static bool write_report(const struct profile *profile, const struct report_options *options)
{
    /* Nobody is likely to be reading a report that goes to a file or a script. */
    if (options->output || options->render != render_text)
        warnings_print(&profile->warnings);

    FILE *out = output_open(options->output);
    if (!out)
        return false;
    options->render(profile, &options->view, out);
    return output_close(out, options->output);
}

static int report_main(int argc, char **argv)
{
    struct report_options options;
    int status = report_options_read(&options, argc, argv);
    if (status != OPTIONS_READ)
        return status;
    char *const *paths = argv + optind;
    size_t count = (size_t)(argc - optind);
    if (count == 0)
        return verb_misuse(&report_verb, "no trace was given");
    bool draws = options.render == render_html && (view_shows(&options.view, SHEET_FINDINGS) ||
                                                   view_shows(&options.view, SHEET_STEPS));
    options.selection.lists_steps = options.view.only ? view_shows(&options.view, SHEET_STEPS)
                                                      : options.render != render_text &&
                                                            options.render != render_markdown &&
                                                            options.render != render_folded;
    options.selection.stacks = options.render == render_folded                       ? WHOLE_STACKS
                               : options.render == render_html && !options.view.only ? PAGE_STACKS
                                                                                     : NO_STACKS;
    if (options.selection.lists_steps && !draws && !options.view.only && !options.view.limit &&
        !options.sort)
        options.selection.most_listed = USUAL_STEPS;
    struct trace_list traces = {0};
    struct profile *profile = NULL;
    if (trace_list_fill(&traces, paths, count, options.output))
        profile = profile_load(traces.paths, traces.count, &options.selection, draws);
    trace_list_release(&traces);
    if (!profile)
        return EXIT_BAD_INPUT;
    if (options.sort)
        sheets_sort(profile, options.sort, options.view.only);
    bool written =
        (!draws || html_draw_timelines(profile, &options.view)) && write_report(profile, &options);
    profile_free(profile);
    if (written && !options.has_format)
        verb_suggest_format(options.output);
    return written ? EXIT_SUCCESS : EXIT_BAD_INPUT;
}

const struct verb report_verb = {
    .name = "report",
    .summary = "show where the time went in one or more traces",
    .help = help,
    .failure_status = EXIT_BAD_INPUT,
    .main = report_main,
};
