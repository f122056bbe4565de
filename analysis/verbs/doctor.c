/* syncprof doctor: checks that profiling can work here, and prints each result as it comes. */
#include "analysis/verbs/verb.h"

#include "analysis/doctor/command.h"
#include "analysis/doctor/cupti.h"
#include "analysis/doctor/driver.h"
#include "analysis/doctor/features.h"
#include "analysis/doctor/self_test.h"
#include "analysis/doctor/settings.h"
#include "analysis/doctor/surroundings.h"
#include "analysis/doctor/tuning.h"
#include "analysis/launcher/traces.h"
#include "analysis/render/page.h"
#include "analysis/support/containers.h"
#include "analysis/support/output.h"
#include "analysis/support/units.h"
#include "analysis/support/utf8.h"

static const char help[] =
    "Usage: syncprof doctor [OPTION...] [--] [PROGRAM [ARGUMENT...]]\n"
    "\n"
    "Checks that profiling can work here, and says how to mend what cannot. A small test program\n"
    "is profiled on the first GPU. PROGRAM is only looked at, never run.\n"
    "\n"
    "  -o, --output FILE  check this name for the trace, as 'syncprof run' takes it\n"
    "                     (SYNCPROF_OUTPUT; default " TRACE_DEFAULT_PATTERN ")\n"
    "  --timeout SECONDS  how long each test of the driver may take (default 60)\n"
    "  -h, --help         show this help\n"
    "\n"
    "Exits 0 if profiling can work, even with warnings, and 2 if it cannot.\n";

struct tally {
    int of_grade[GRADE_COUNT];
};

/* Each check keeps to one line, however long, so that it can be searched for and pasted. */
static enum grade show(struct tally *tally, const char *name, struct check check)
{
    static const char *const grades[GRADE_COUNT] = {"ok      ", "skipped ", "warning ", "FAILED  "};
    char *line = check_into_line(check);
    char *printable = utf8_printable(line);
    if (!probe_interruption()) {
        page_styled(&(struct page){stdout, output_wants_colour(stdout)},
                    check.grade >= GRADE_WARNING ? STYLE_WARNING : STYLE_PLAIN,
                    grades[check.grade]);
        printf(" %-11s %s\n", name, printable);
        fflush(stdout);
    }
    free(printable);
    free(line);
    tally->of_grade[check.grade]++;
    return check.grade;
}

static bool show_driver(struct tally *tally, int timeout_s, int *version)
{
    struct probe probe = probe_run(STAGE_DEVICES, timeout_s);
    show(tally, "driver", check_driver(&probe));
    show(tally, "hook table", check_hook_table(&probe));
    show(tally, "cuInit", check_init(&probe));
    bool has_gpu = show(tally, "GPUs", check_gpus(&probe)) == GRADE_OK;
    *version = probe.facts.driver_version;
    probe_release(&probe);
    return has_gpu;
}

static int examine(char *const *command, const char *output, int timeout_s)
{
    struct tally tally = {0};
    leave_library_out();
    bool has_library = show(&tally, "library", check_library(timeout_s)) == GRADE_OK;
    int driver_version = 0;
    bool has_gpu = show_driver(&tally, timeout_s, &driver_version);
    show(&tally, "NVTX", check_nvtx());
    show(&tally, "preloads", check_preloads());
    show(&tally, "settings", check_settings());
    show(&tally, "output", check_output(traces_pattern(output)));
    show(&tally, "addr2line", check_addr2line());
    char *program = NULL, *cupti = NULL;
    if (*command)
        show(&tally, "program", check_command(command, &program));
    show(&tally, "context", check_context(program));
    show(&tally, "idle", check_idle());
    show(&tally, "CUPTI", check_cupti(program, driver_version, timeout_s, &cupti));
    free(program);
    show(&tally, "self-test",
         has_library && has_gpu
             ? check_self_test(cupti, timeout_s)
             : check_found(GRADE_SKIPPED, NULL, "needs %s", has_library ? "a GPU" : "the library"));
    free(cupti);
    if (probe_interruption())
        return child_reproduce(
            (struct outcome){.signal = probe_interruption(), .status = EXIT_BAD_INPUT});

    int failures = tally.of_grade[GRADE_FAILED], warnings = tally.of_grade[GRADE_WARNING];
    if (failures)
        printf("\nProfiling cannot work: %d %s failed.\n", failures,
               plural(failures, "check", "checks"));
    else if (warnings)
        printf("\nProfiling can work, with %d %s.\n", warnings,
               plural(warnings, "warning", "warnings"));
    else
        puts("\nProfiling can work.");
    return output_close(stdout, NULL) && !failures ? EXIT_SUCCESS : EXIT_BAD_INPUT;
}

static int doctor_main(int argc, char **argv)
{
    static const struct option options[] = {{"output", required_argument, NULL, 'o'},
                                            {"timeout", required_argument, NULL, 't'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    if (argc == 2 && strcmp(argv[1], PROBE_OPTION) == 0)
        probe_serve();
    const char *output = NULL;
    long timeout_s = DEFAULT_TIMEOUT_S;
    for (int option; (option = getopt_long(argc, argv, "+:o:h", options, NULL)) != -1;) {
        char *end = NULL;
        switch (option) {
        case 'o':
            if (!*(output = optarg))
                return verb_misuse(&doctor_verb, "the name of the trace is empty");
            break;
        case 't':
            timeout_s = strtol(optarg, &end, 10);
            if (*end || timeout_s < 1 || timeout_s > LONGEST_TIMEOUT_S)
                return verb_misuse(&doctor_verb,
                                   "--timeout takes whole seconds from 1 to %d, not '%s'",
                                   LONGEST_TIMEOUT_S, optarg);
            break;
        case 'h':
            return verb_help(&doctor_verb);
        default:
            return verb_bad_option(&doctor_verb, option, argv);
        }
    }
    return examine(argv + optind, output, (int)timeout_s);
}

const struct verb doctor_verb = {
    .name = "doctor",
    .summary = "check that profiling can work here",
    .help = help,
    .failure_status = EXIT_BAD_INPUT,
    .main = doctor_main,
};
