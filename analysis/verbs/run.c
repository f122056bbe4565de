/* syncprof run: runs a program under the preload, then reports on the traces that it left. */
#include "analysis/verbs/verb.h"

#include "analysis/doctor/missing_trace.h"
#include "analysis/launcher/child.h"
#include "analysis/launcher/earlier.h"
#include "analysis/launcher/environment.h"
#include "analysis/launcher/preload.h"
#include "analysis/launcher/repeats.h"
#include "analysis/launcher/traces.h"
#include "analysis/render/formats.h"
#include "analysis/support/output.h"
#include "format/settings.h"

#include <signal.h>

/* Far more than any comparison needs. */
#define MOST_REPEATS 10000
#define NO_FILE "/dev/null"

static const char help[] =
    "Usage: syncprof run [OPTION...] [--] PROGRAM [ARGUMENT...]\n"
    "\n"
    "Runs an unmodified CUDA program with libsyncprof.so preloaded, then prints the first screen "
    "of its\n"
    "report: the verdict, the steps and the findings.\n"
    "\n"
    "  -o, --output FILE  name of the trace: %p is the pid, %h the host, %r the rank, %% a %\n"
    "                     (SYNCPROF_OUTPUT; default " TRACE_DEFAULT_PATTERN "); .gz compresses it\n"
    "  --repeat N         run it N times, for 'syncprof diff'; -o then names a folder\n"
    "  --append           with --repeat, add to the runs that the folder already has\n"
    "  --timing events|cupti\n"
    "                     where GPU times come from; cupti is exact, and sees inside graphs\n"
    "                     (SYNCPROF_TIMING; default events)\n"
    "  --sample N         time one operation in N on the GPU, or none if N is 0; auto picks N\n"
    "                     to keep the slowdown small. With cupti, only the operations inside\n"
    "                     graphs are sampled (SYNCPROF_SAMPLE; default 1)\n"
    "  --no-sites         do not tie calls to source lines (SYNCPROF_SITES=0)\n"
    "  --clocks           audit the program's own stopwatches, which is the default here\n"
    "  --no-clocks        do not (SYNCPROF_CLOCKS=0)\n"
    "  --context          give each call its whole stack, and in PyTorch its operator, module and\n"
    "                     phase, which is the default here\n"
    "  --no-context       do not (SYNCPROF_CONTEXT=0)\n"
    "  --idle             see what the host does while the GPU idles, which is the default here\n"
    "  --no-idle          do not (SYNCPROF_IDLE=0)\n"
    "  --window WHAT      record only while: profiler (between cudaProfilerStart and Stop),\n"
    "                     range:NAME is open, or signal:USR1 has toggled it on (SYNCPROF_WINDOW)\n"
    "  --delay TIME       record nothing for this long, such as 30s (SYNCPROF_DELAY)\n"
    "  --duration TIME    stop this long after recording begins (SYNCPROF_DURATION)\n"
    "  --max-size SIZE    stop before a trace outgrows this, such as 500M (SYNCPROF_MAX_SIZE)\n"
    "  --every TIME       record a burst of --duration this often, such as 60s (SYNCPROF_EVERY)\n"
    "  --keep SIZE        write a trace in parts, and drop the oldest beyond this (SYNCPROF_KEEP)\n"
    "  --no-report        only record\n"
    "  -q, --quiet        silence the library's summary at exit (SYNCPROF_QUIET=1)\n"
    "  -h, --help         show this help\n"
    "\n"
    "Exits as the program did; or 125 if syncprof failed, 126 if the program cannot be executed\n"
    "and 127 if it was not found.\n";

static bool wants_report = true;

static bool print_report(const struct trace_list *files)
{
    struct trace_list traces = {0};
    for (size_t i = 0; i < files->count; i++)
        trace_list_add(&traces, files->paths[i]);
    trace_list_join_parts(&traces);
    struct profile *profile =
        profile_load(traces.paths, traces.count, &(struct selection){0}, false);
    trace_list_release(&traces);
    if (!profile)
        return false;
    /* A closed pipe must not take the place of the program's own ending. */
    signal(SIGPIPE, SIG_IGN);
    putchar('\n');
    render_brief(profile, stdout);
    profile_free(profile);
    return output_close(stdout, NULL);
}

/* One run of the program, and the traces that it left. */
struct recording {
    struct outcome outcome;
    struct trace_list traces;
    bool is_short; /* the disk stopped one of them early */
};

/* The program's failure matters more than ours. */
static void fail(struct recording *recording)
{
    if (recording->outcome.status == EXIT_SUCCESS)
        recording->outcome.status = EXIT_RUN_FAILED;
}

static bool is_of_work(const struct process *process)
{
    return process->works;
}

static bool was_stopped_by_disk(const struct process *process)
{
    return process->write_error;
}

static bool any_trace(const struct trace_list *traces, bool to_end,
                      bool (*test)(const struct process *process))
{
    bool found = false;
    for (size_t i = 0; !found && i < traces->count; i++) {
        struct process process;
        process_init(&process, traces->paths[i]);
        process_read(&process, to_end, &(struct problem){0});
        found = test(&process);
        process_release(&process);
    }
    return found;
}

static void gather(struct recording *recording, char *const *command, const char *pattern,
                   const char *job, const struct notices *notices)
{
    struct trace_list *traces = &recording->traces;
    *traces = traces_find(pattern, job);
    long survivor = 0;
    if (!any_trace(traces, false, is_of_work)) {
        survivor = environment_find_heir(job);
        /* One may have come and gone meanwhile. */
        trace_list_release(traces);
        *traces = traces_find(pattern, job);
    }
    /* Now, since the program may be rebuilt, or the trace carried to another machine. */
    for (size_t i = 0; i < traces->count; i++)
        sources_store(traces->paths[i]);
    const char *unwritten = notices->first[NOTICE_UNWRITTEN];
    if (!traces->count)
        diagnose_missing_trace(command, &recording->outcome, notices, survivor);
    else if (unwritten)
        message("a process has no trace: %s", unwritten);
    else if (survivor)
        tell_of_survivor("", command[0], survivor);
    recording->is_short = notices->first[NOTICE_CUT_SHORT];
    if (unwritten || (recording->is_short && !traces->count))
        fail(recording);
}

static struct recording record(char *const *command, const char *output)
{
    struct recording recording = {.outcome.status = EXIT_RUN_FAILED};
    char *pattern = traces_prepare(output);
    if (!pattern)
        return recording;
    environment_set(OUTPUT_VARIABLE, pattern);
    char *job = environment_start_job();
    struct map earlier = earlier_find(pattern);
    struct notices notices = notices_listen(job);
    recording.outcome = child_run(command);
    notices_collect(&notices);
    if (recording.outcome.started)
        gather(&recording, command, pattern, job, &notices);
    earlier_set_aside(&earlier, pattern, &recording.traces);
    notices_release(&notices);
    free(job);
    free(pattern);
    return recording;
}

static void report(struct recording *recording)
{
    if (wants_report && recording->traces.count && !print_report(&recording->traces))
        fail(recording);
}

static struct outcome finish(struct recording *recording)
{
    trace_list_release(&recording->traces);
    return recording->outcome;
}

static struct outcome run_once(char *const *command, const char *output)
{
    struct recording recording = record(command, traces_pattern(output));
    report(&recording);
    return finish(&recording);
}

/* For a program that records its own blocks. With nothing to do afterwards, we stand aside. */
static int run_without_trace(char *const *command)
{
    environment_set(OUTPUT_VARIABLE, NO_FILE);
    free(environment_start_job());
    return preload_needs_us() ? child_reproduce(child_run(command)) : child_become(command);
}

/* Stops at the first run that goes wrong. Only the last is reported. */
static struct outcome run_repeatedly(char *const *command, const char *folder, unsigned long count,
                                     bool append)
{
    unsigned long first = repeats_prepare(folder, append);
    struct outcome outcome = {.status = first ? EXIT_SUCCESS : EXIT_RUN_FAILED};
    for (unsigned long done = 0; done < count && outcome.status == EXIT_SUCCESS; done++) {
        message("run %lu of %lu", done + 1, count);
        char *pattern = repeats_pattern(folder, first + done);
        struct recording recording = record(command, pattern);
        free(pattern);
        /* A process on another host can say so only in its trace. */
        bool is_short =
            recording.is_short || any_trace(&recording.traces, true, was_stopped_by_disk);
        if (recording.outcome.interrupted || !recording.traces.count || is_short)
            fail(&recording);
        bool failed = recording.outcome.status != EXIT_SUCCESS;
        if (failed || done + 1 == count)
            report(&recording);
        if (failed && recording.traces.count) {
            message("run %lu %s, so it is the last", done + 1,
                    recording.outcome.interrupted ? "was interrupted"
                    : is_short                    ? "could not be written whole"
                                                  : "failed");
            repeats_set_aside(folder, recording.traces.paths, recording.traces.count);
        }
        outcome = finish(&recording);
    }
    if (outcome.status == EXIT_SUCCESS)
        message("the runs are in %s; compare them with others: syncprof diff OLD NEW", folder);
    return outcome;
}

static bool prepare_environment(void)
{
    environment_set_default(CLOCKS_VARIABLE, "1");
    environment_set_default(CONTEXT_VARIABLE, "1");
    environment_set_default(IDLE_VARIABLE, "1");
    /* The library sets this too, but too late for NVTX in another library's constructor. */
    environment_set_default(NVTX_VARIABLE, LIBRARY_SONAME);
    return preload_install();
}

/* 0 if it is unset or bad, as in the library. */
static int64_t setting(enum variable_index index)
{
    const char *text = getenv(variables[index].name);
    return text && *text ? most(variables[index].read(text), 0) : 0;
}

static const char *why_bursts_fail(void)
{
    int64_t every_ns = setting(VARIABLE_EVERY);
    return every_ns ? why_no_bursts(every_ns, setting(VARIABLE_DURATION), setting(VARIABLE_WINDOW))
                    : NULL;
}

/* An option that sets one of `variables` has that one's index plus this for its code. */
#define SETS 256

static int run_main(int argc, char **argv)
{
    static const struct option options[] = {
        {"output", required_argument, NULL, 'o'},
        {"timing", required_argument, NULL, SETS + VARIABLE_TIMING},
        {"sample", required_argument, NULL, SETS + VARIABLE_SAMPLE},
        {"no-sites", no_argument, NULL, 'S'},
        {"clocks", no_argument, NULL, 'c'},
        {"no-clocks", no_argument, NULL, 'C'},
        /* Spelt out, since they would otherwise be ambiguous as short forms of those two. */
        {"c", no_argument, NULL, 'c'},
        {"no-c", no_argument, NULL, 'C'},
        {"context", no_argument, NULL, 'x'},
        {"no-context", no_argument, NULL, 'X'},
        {"idle", no_argument, NULL, 'i'},
        {"no-idle", no_argument, NULL, 'I'},
        {"quiet", no_argument, NULL, 'q'},
        {"repeat", required_argument, NULL, 'r'},
        {"append", no_argument, NULL, 'a'},
        {"window", required_argument, NULL, SETS + VARIABLE_WINDOW},
        {"delay", required_argument, NULL, SETS + VARIABLE_DELAY},
        {"duration", required_argument, NULL, SETS + VARIABLE_DURATION},
        {"max-size", required_argument, NULL, SETS + VARIABLE_MAX_SIZE},
        {"every", required_argument, NULL, SETS + VARIABLE_EVERY},
        {"keep", required_argument, NULL, SETS + VARIABLE_KEEP},
        {"no-report", no_argument, NULL, 'R'},
        {"help", no_argument, NULL, 'h'},
        {0}};
    const char *output = NULL;
    long repeats = 0;
    bool append = false;
    /* The + stops at the program's name, so that its options stay its own. */
    for (int option, index; (option = getopt_long(argc, argv, "+:o:qh", options, &index)) != -1;) {
        if (option >= SETS) {
            const struct variable *variable = &variables[option - SETS];
            if (variable->read(optarg) == BAD_VALUE)
                return verb_misuse(&run_verb, "--%s takes %s, not '%s'", options[index].name,
                                   variable->spelling, optarg);
            environment_set(variable->name, optarg);
            continue;
        }
        switch (option) {
        case 'o':
            if (!*(output = optarg))
                return verb_misuse(&run_verb, "the name of the trace is empty");
            break;
        case 'r':
            if ((repeats = value_of_number(optarg, MOST_REPEATS)) < 1)
                return verb_misuse(&run_verb,
                                   "--repeat takes a whole number from 1 to %d, not '%s'",
                                   MOST_REPEATS, optarg);
            break;
        case 'a':
            append = true;
            break;
        case 'R':
            wants_report = false;
            break;
        case 'S':
            environment_set(SITES_VARIABLE, "0");
            break;
        case 'c':
        case 'C':
            environment_set(CLOCKS_VARIABLE, option == 'c' ? "1" : "0");
            break;
        case 'x':
        case 'X':
            environment_set(CONTEXT_VARIABLE, option == 'x' ? "1" : "0");
            break;
        case 'i':
        case 'I':
            environment_set(IDLE_VARIABLE, option == 'i' ? "1" : "0");
            break;
        case 'q':
            environment_set(QUIET_VARIABLE, "1");
            break;
        case 'h':
            return verb_help(&run_verb);
        default:
            return verb_bad_option(&run_verb, option, argv);
        }
    }
    if (optind == argc)
        return verb_misuse(&run_verb, "no program was given");
    if (repeats ? !output : append)
        return verb_misuse(&run_verb, repeats ? "--repeat needs a folder, given with -o"
                                              : "--append needs --repeat");
    if (why_bursts_fail())
        return verb_misuse(&run_verb, "--every cannot be used: %s", why_bursts_fail());
    if (!prepare_environment())
        return EXIT_RUN_FAILED;
    char *const *command = argv + optind;
    if (!repeats && !wants_report && strcmp(traces_pattern(output), NO_FILE) == 0)
        return run_without_trace(command);
    return child_reproduce(repeats ? run_repeatedly(command, output, (unsigned long)repeats, append)
                                   : run_once(command, output));
}

const struct verb run_verb = {
    .name = "run",
    .summary = "profile a program, then show its report",
    .help = help,
    .failure_status = EXIT_RUN_FAILED,
    .main = run_main,
};
