/* syncprof watch: follows a running job's traces. */
#include "analysis/verbs/verb.h"

#include "analysis/support/output.h"
#include "analysis/watch/lines.h"
#include "analysis/watch/screen.h"
#include "analysis/watch/words.h"
#include "format/settings.h"

#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define EXIT_IN_TROUBLE 1
#define SHORTEST_INTERVAL_NS (10 * MS)

static const char help[] =
    "Usage: syncprof watch [PATH...] [OPTION...]\n"
    "\n"
    "Follows a running job's traces: its step time, the GPU's share, its ranks, the present\n"
    "verdict and top finding, a slowdown, and a hang with where it is stuck. A PATH is a trace or\n"
    "a folder of them, and need not exist yet; the default is the current folder. It only reads,\n"
    "and takes about a tenth of one core at most. Off a terminal it prints a line for each "
    "update.\n"
    "\n"
    "  --format FORMAT    text (the default) or json; json is one object on each line\n"
    "  --interval TIME    how often to look, such as 500ms or 1min (default: 1s)\n"
    "  --hang-after TIME  how long no GPU work may end before that is told (default: 10s, or five\n"
    "                     steps if that is longer)\n"
    "  --once             print one update and exit\n"
    "  -h, --help         show this help\n"
    "\n"
    "Exits 0 when every process has ended, 1 if one died or if --once finds a hang, and 2 on bad\n"
    "usage, a file that is no trace, a write error, or no trace for --once.\n";

struct options {
    enum format format;
    int64_t interval_ns;
};

static int read_time(int64_t *time_ns, const char *option, const char *text)
{
    *time_ns = value_of_time_ns(text);
    if (*time_ns >= SHORTEST_INTERVAL_NS)
        return OPTIONS_READ;
    return verb_misuse(&watch_verb,
                       "%s takes a time from 10ms up with its unit, such as 2s or 1min, not '%s'",
                       option, text);
}

static int read_option(struct options *options, struct watch *watch, int option, char **argv)
{
    switch (option) {
    case 'f':
        options->format = strcmp(optarg, "json") == 0 ? FORMAT_JSON : FORMAT_TEXT;
        return options->format == FORMAT_JSON || strcmp(optarg, "text") == 0
                   ? OPTIONS_READ
                   : verb_misuse(&watch_verb, "--format takes text or json, not '%s'", optarg);
    case 'i':
        return read_time(&options->interval_ns, "--interval", optarg);
    case 'H':
        return read_time(&watch->hang_after_ns, "--hang-after", optarg);
    case '1':
        watch->is_once = true;
        return OPTIONS_READ;
    case 'h':
        return verb_help(&watch_verb);
    default:
        return verb_bad_option(&watch_verb, option, argv);
    }
}

static int read_options(struct options *options, struct watch *watch, int argc, char **argv)
{
    static const struct option known[] = {{"format", required_argument, NULL, 'f'},
                                          {"interval", required_argument, NULL, 'i'},
                                          {"hang-after", required_argument, NULL, 'H'},
                                          {"once", no_argument, NULL, '1'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    static char *const here[] = {"."};
    int status = OPTIONS_READ;
    for (int option;
         status == OPTIONS_READ && (option = getopt_long(argc, argv, ":h", known, NULL)) != -1;)
        status = read_option(options, watch, option, argv);
    watch->operands = optind < argc ? argv + optind : here;
    watch->operand_count = optind < argc ? (size_t)(argc - optind) : 1;
    for (size_t i = 0; status == OPTIONS_READ && i < watch->operand_count; i++)
        if (is_standard_input(watch->operands[i]) || !*watch->operands[i])
            status = verb_misuse(&watch_verb, "only a file or a folder can be watched");
    return status;
}

static int64_t cpu_ns(int whose)
{
    struct rusage usage = {0};
    getrusage(whose, &usage);
    return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * SECOND +
           (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * US;
}

/* The CPU time that it may still spend, and all that it had spent when that was worked out. */
struct budget {
    int64_t left_ns, spent_ns;
};

/* For the interval, or until its share of a core has paid for what it has done. The first update,
 * which catches up, leaves no debt. Nor does a debt make it miss a burst, as long as it rests for
 * as long as it worked. */
static void rest(struct budget *budget, int64_t interval_ns, int64_t news_in_ns)
{
    int64_t spent_ns = cpu_ns(RUSAGE_SELF) + cpu_ns(RUSAGE_CHILDREN);
    int64_t worked_ns = spent_ns - budget->spent_ns;
    budget->left_ns =
        budget->spent_ns ? budget->left_ns - worked_ns : or_zero(SAVED_CPU_NS - spent_ns);
    budget->spent_ns = spent_ns;
    int64_t owed_ns = scale(or_zero(-budget->left_ns), 100, CPU_PERCENT);
    int64_t rest_ns = most(interval_ns, least(owed_ns, most(news_in_ns, worked_ns)));
    budget->left_ns = up_to(budget->left_ns + scale(rest_ns, CPU_PERCENT, 100), SAVED_CPU_NS);
    nanosleep(&(struct timespec){rest_ns / SECOND, rest_ns % SECOND}, NULL);
}

/* A file that was named and cannot be watched is a mistake, unless others can be. */
static bool has_something_to_watch(const struct watch *watch)
{
    if (watch->state != STATE_WAITING)
        return true;
    for (const struct listed_file *file = map_first(&watch->crew.listing.files); file;
         file = map_next(file)) {
        if (file->problem && file->is_operand) {
            message("%s: %s", file->path, file->problem);
            return false;
        }
    }
    if (watch->is_once)
        message("%s: there is no trace yet", *watch->operands);
    return !watch->is_once;
}

static bool can_redraw(FILE *out)
{
    const char *terminal = getenv("TERM");
    return isatty(fileno(out)) && !(terminal && strcmp(terminal, "dumb") == 0);
}

static int follow(struct watch *watch, const struct options *options)
{
    bool draws = options->format == FORMAT_TEXT && can_redraw(stdout);
    struct budget budget = {0};
    for (enum drawing drawing = watch->is_once ? DRAW_ONCE : DRAW_FIRST;; drawing = DRAW_AGAIN) {
        bool has_news = watch_update(watch);
        if (!has_something_to_watch(watch))
            return EXIT_BAD_INPUT;
        if (draws)
            draw_screen(watch, drawing, stdout);
        else if (has_news)
            (options->format == FORMAT_JSON ? write_json_line : write_text_line)(watch, stdout);
        if (!output_close(stdout, NULL))
            return EXIT_BAD_INPUT;
        if (watch->is_once || is_over(watch->state))
            break;
        rest(&budget, options->interval_ns, watch_news_in_ns(watch));
    }
    EACH_MEMBER_OF(&watch->crew, each)
        if (each->state == STATE_DIED || each->state == STATE_HUNG)
            return EXIT_IN_TROUBLE;
    return EXIT_SUCCESS;
}

static int watch_main(int argc, char **argv)
{
    static char screenful[1 << 16]; /* written at once, so that Ctrl-C leaves none half drawn */
    struct options options = {FORMAT_TEXT, SECOND};
    struct watch watch = {0};
    int status = read_options(&options, &watch, argc, argv);
    if (status != OPTIONS_READ)
        return status;
    setvbuf(stdout, screenful, _IOFBF, sizeof screenful);
    setpriority(PRIO_PROCESS, 0, LOWEST_PRIORITY);
    signal(SIGCHLD, SIG_DFL);
    status = follow(&watch, &options);
    watch_release(&watch);
    return status;
}

const struct verb watch_verb = {
    .name = "watch",
    .summary = "follow a running job's traces",
    .help = help,
    .failure_status = EXIT_BAD_INPUT,
    .main = watch_main,
};
