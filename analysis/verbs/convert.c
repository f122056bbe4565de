/* syncprof convert: writes another profiler's trace in our format, or ours from its parts. */
#include "analysis/input/rows.h"
#include "analysis/input/stream.h"
#include "analysis/job/folders.h"
#include "analysis/launcher/aside.h"
#include "analysis/render/trace_csv.h"
#include "analysis/support/containers.h"
#include "analysis/support/map.h"
#include "analysis/support/output.h"
#include "analysis/verbs/verb.h"
#include "format/part_name.h"

#include <inttypes.h>

static const char help[] =
    "Usage: syncprof convert TRACE... [-o FILE.csv]\n"
    "\n"
    "Writes another profiler's trace as syncprof's CSV, for pandas or DuckDB or to be read "
    "faster.\n"
    "A TRACE is torch.profiler's JSON or the SQLite export of Nsight Systems, gzipped or not, a\n"
    "folder of them, or - for standard input. The other commands read these without converting.\n"
    "Given the parts that --keep wrote, it joins each process's into one file.\n"
    "\n"
    "  -o, --output FILE  write to FILE instead of standard output. A CSV holds one process, so\n"
    "                     for several FILE is a folder, which is made if need be\n"
    "  -h, --help         show this help\n"
    "\n"
    "Exits 0, or 2 on bad usage, a trace that cannot be read exactly, or a write error.\n";

struct conversion {
    const char *path; /* NULL for stdout */
    FILE *out;        /* opened for the first row, by when a foreign trace has been read whole */
    bool joins, cannot_write;
};

static enum row_answer write_row(void *context, const struct row *row, struct problem *problem)
{
    struct conversion *conversion = context;
    if (row->kind == KIND_UNKNOWN && conversion->joins) {
        problem_set(problem, row->line, "rows of the unknown kind \"%.40s\" cannot be copied",
                    row->kind_text);
        return ROW_REFUSED;
    }
    if (row->line && !conversion->joins) {
        problem_set(problem, 0, "it is in syncprof's format already");
        return ROW_REFUSED;
    }
    if (!conversion->out) {
        conversion->cannot_write = !(conversion->out = output_open_trace(conversion->path));
        if (conversion->cannot_write)
            return ROW_IS_LAST_WANTED;
        write_trace_header(conversion->out);
    }
    write_trace_row(conversion->out, row);
    return ferror(conversion->out) ? ROW_IS_LAST_WANTED : ROW_TAKEN;
}

static enum row_answer look_for_profiler(void *context, const struct row *row,
                                         struct problem *problem)
{
    (void)problem;
    bool *is_converted = context;
    *is_converted = row->line && row_is_meta(row, META_PROFILER);
    return *is_converted || row->kind != KIND_META ? ROW_IS_LAST_WANTED : ROW_TAKEN;
}

/* An earlier conversion can be made again, which no recording can. */
static bool may_replace(const char *output)
{
    bool is_converted = false;
    if (output && input_can_be_read_again(output) && !rows_are_foreign(output))
        rows_read(output, look_for_profiler, &is_converted, NULL, &(struct problem){0});
    return is_converted || spares_other_traces(output);
}

static bool convert(const char *trace, const char *output)
{
    if (!may_replace(output))
        return false;
    struct conversion conversion = {.path = output, .joins = rows_are_joined(trace)};
    struct problem problem;
    bool is_read = rows_read(trace, write_row, &conversion, NULL, &problem);
    if (!is_read)
        problem_print(&problem, trace);
    return conversion.out && output_close(conversion.out, output) && is_read;
}

/* The trace's own, with the pid of a process and without its endings. The caller frees it. */
static char *name_for(const char *trace, struct map *taken)
{
    static const char *const endings[] = {".gz", ".json", ".sqlite", ".csv"};
    int64_t pid = UNMEASURED;
    char *file = input_file_of(trace, &pid);
    char whole[PATH_MAX];
    if (part_name_parse(file, whole))
        pid = UNMEASURED;
    char *name = copy_text(is_standard_input(trace) ? "stdin" : basename(whole));
    free(file);
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        char *dot = strrchr(name, '.');
        if (dot && dot > name && strcasecmp(dot, endings[i]) == 0)
            *dot = '\0';
    }
    if (pid != UNMEASURED)
        append_text(&name, ".%" PRId64, pid);
    for (unsigned *uses; ++*(uses = map_obtain(taken, name, strlen(name), sizeof *uses)) > 1;)
        append_text(&name, "-%u", *uses);
    return name;
}

static bool convert_into_folder(const struct trace_list *traces, const char *folder)
{
    struct map taken = {0};
    bool is_done = make_folder(folder);
    for (size_t i = 0; is_done && i < traces->count; i++) {
        char *name = name_for(traces->paths[i], &taken);
        char *output =
            format_text("%s%s%s.csv", folder, folder[strlen(folder) - 1] == '/' ? "" : "/", name);
        if ((is_done = convert(traces->paths[i], output)))
            message("wrote %s", output);
        free(output);
        free(name);
    }
    map_clear(&taken, NULL);
    return is_done;
}

static bool convert_all(const struct trace_list *traces, const char *output)
{
    struct stat status;
    bool exists = output && stat(output, &status) == 0;
    bool is_folder = exists ? S_ISDIR(status.st_mode) : output && output[strlen(output) - 1] == '/';
    if (traces->count == 1 && !is_folder)
        return convert(*traces->paths, output);
    if (output && (is_folder || !exists))
        return convert_into_folder(traces, output);
    message(
        "there are %zu processes, such as %s, and a CSV holds one; name one, or give -o a folder",
        traces->count, *traces->paths);
    return false;
}

static int convert_main(int argc, char **argv)
{
    static const struct option known[] = {
        {"output", required_argument, NULL, 'o'}, {"help", no_argument, NULL, 'h'}, {0}};
    const char *output = NULL;
    for (int option; (option = getopt_long(argc, argv, ":o:h", known, NULL)) != -1;) {
        if (option != 'o')
            return option == 'h' ? verb_help(&convert_verb)
                                 : verb_bad_option(&convert_verb, option, argv);
        if (!*optarg)
            return verb_misuse(&convert_verb, "-o needs a name");
        output = strcmp(optarg, "-") == 0 ? NULL : optarg;
    }
    if (optind == argc)
        return verb_misuse(&convert_verb, "no trace was given");
    struct trace_list traces = {0};
    bool is_done = trace_list_fill(&traces, argv + optind, (size_t)(argc - optind), NULL) &&
                   convert_all(&traces, output);
    trace_list_release(&traces);
    return is_done ? EXIT_SUCCESS : EXIT_BAD_INPUT;
}

const struct verb convert_verb = {
    .name = "convert",
    .summary = "write another profiler's trace as CSV",
    .help = help,
    .failure_status = EXIT_BAD_INPUT,
    .main = convert_main,
};
