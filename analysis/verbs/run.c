/* syncprof run: runs a program under the preload, then reports on the traces that it left. */
#include "analysis/verbs/verb.h"

#include "analysis/launcher/child.h"
#include "analysis/launcher/environment.h"
#include "analysis/launcher/preload.h"
#include "analysis/launcher/traces.h"
#include "analysis/render/formats.h"
#include "analysis/support/output.h"
#include "preload/format.h"

#include <signal.h>

static const char help[] =
    "Usage: syncprof run [OPTION...] [--] PROGRAM [ARGUMENT...]\n"
    "\n"
    "Runs an unmodified CUDA program with libsyncprof.so preloaded, then prints its report.\n"
    "\n"
    "  -o, --output FILE  name of the trace: %p is the pid, %h the host, %r the rank, %% a %\n"
    "                     (SYNCPROF_OUTPUT; default " TRACE_DEFAULT_PATTERN ")\n"
    "  --sample N         time one operation in N on the GPU, or none if N is 0; auto picks N\n"
    "                     to keep the slowdown small (SYNCPROF_SAMPLE; default 1)\n"
    "  --no-sites         do not tie calls to source lines (SYNCPROF_SITES=0)\n"
    "  --clocks           audit the program's own stopwatches, which is the default here\n"
    "  --no-clocks        do not (SYNCPROF_CLOCKS=0)\n"
    "  -q, --quiet        silence the library's summary at exit (SYNCPROF_QUIET=1)\n"
    "  -h, --help         show this help\n"
    "\n"
    "Exits as the program did; or 125 if syncprof failed, 126 if the program cannot be executed\n"
    "and 127 if it was not found.\n";

static bool is_sample(const char *text)
{
    return strcmp(text, TRACE_AUTO_SAMPLE) == 0 || (*text && !text[strspn(text, "0123456789")] &&
                                                    strtoul(text, NULL, 10) <= TRACE_MAX_SAMPLE);
}

static bool print_report(char *const *paths, size_t count)
{
    struct profile *profile = profile_load(paths, count, &(struct selection){0});
    if (!profile)
        return false;
    /* A closed pipe must not take the place of the program's own ending. */
    signal(SIGPIPE, SIG_IGN);
    putchar('\n');
    render_text(profile, &(struct view){0}, stdout);
    profile_free(profile);
    return output_close(stdout, NULL);
}

static bool report_job(const char *pattern, const char *job, const char *program)
{
    UT_array *paths = traces_find(pattern, job);
    /* Now, since the program may be rebuilt, or the trace carried to another machine. */
    for (unsigned i = 0; i < utarray_len(paths); i++)
        sources_store(((char **)utarray_front(paths))[i]);
    bool reported = true;
    if (utarray_len(paths) > 0)
        reported = print_report(utarray_front(paths), utarray_len(paths));
    else
        message("no trace was found: %s made no CUDA call, or could not be preloaded (it is "
                "statically linked or setuid, or clears its environment)",
                program);
    utarray_free(paths);
    return reported;
}

static int profile_command(char *const *command)
{
    const char *output = getenv("SYNCPROF_OUTPUT");
    char *pattern = traces_prepare(output && *output ? output : TRACE_DEFAULT_PATTERN);
    if (!pattern || !preload_install()) {
        free(pattern);
        return EXIT_RUN_FAILED;
    }
    environment_set("SYNCPROF_OUTPUT", pattern);
    environment_set_default("SYNCPROF_CLOCKS", "1");
    /* The library sets this too, but too late for NVTX in another library's constructor. */
    environment_set_default("NVTX_INJECTION64_PATH", "libsyncprof.so");
    char *job = environment_start_job();

    struct outcome outcome = child_run(command);
    /* The program's failure matters more than the report's. */
    if (outcome.started && !report_job(pattern, job, command[0]) && outcome.status == EXIT_SUCCESS)
        outcome.status = EXIT_RUN_FAILED;
    free(job);
    free(pattern);
    return child_reproduce(outcome);
}

static int run_main(int argc, char **argv)
{
    static const struct option options[] = {
        {"output", required_argument, NULL, 'o'}, {"sample", required_argument, NULL, 's'},
        {"no-sites", no_argument, NULL, 'S'},     {"clocks", no_argument, NULL, 'c'},
        {"no-clocks", no_argument, NULL, 'C'},    {"quiet", no_argument, NULL, 'q'},
        {"help", no_argument, NULL, 'h'},         {0}};
    /* The + stops at the program's name, so that its options stay its own. */
    for (int option; (option = getopt_long(argc, argv, "+:o:qh", options, NULL)) != -1;) {
        switch (option) {
        case 'o':
            if (!*optarg)
                return verb_misuse(&run_verb, "the name of the trace is empty");
            environment_set("SYNCPROF_OUTPUT", optarg);
            break;
        case 's':
            if (!is_sample(optarg))
                return verb_misuse(&run_verb,
                                   "--sample takes a whole number from 0 to %d, or auto, not '%s'",
                                   TRACE_MAX_SAMPLE, optarg);
            environment_set("SYNCPROF_SAMPLE", optarg);
            break;
        case 'S':
            environment_set("SYNCPROF_SITES", "0");
            break;
        case 'c':
        case 'C':
            environment_set("SYNCPROF_CLOCKS", option == 'c' ? "1" : "0");
            break;
        case 'q':
            environment_set("SYNCPROF_QUIET", "1");
            break;
        case 'h':
            return verb_help(&run_verb);
        default:
            return verb_bad_option(&run_verb, option, argv);
        }
    }
    if (optind == argc)
        return verb_misuse(&run_verb, "no program was given");
    return profile_command(argv + optind);
}

const struct verb run_verb = {
    .name = "run",
    .summary = "profile a program, then show its report",
    .help = help,
    .failure_status = EXIT_RUN_FAILED,
    .main = run_main,
};
