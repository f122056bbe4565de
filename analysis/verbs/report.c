/* syncprof report: reads traces and prints what they say. */
#include "analysis/verbs/verb.h"

#include "analysis/render/formats.h"
#include "analysis/support/files.h"
#include "analysis/support/output.h"

static const char help[] =
    "Usage: syncprof report TRACE... [--format text|json] [-o FILE]\n"
    "\n"
    "Shows launch overhead, queue time and execution time for each kernel, and the time that\n"
    "each copy and wait was blocked. Several traces are summed.\n"
    "\n"
    "  --format FORMAT    text (the default), or json, which leaves out no row\n"
    "  -o, --output FILE  write the report to FILE instead of standard output\n"
    "  -h, --help         show this help\n"
    "\n"
    "Exits 0, or 2 on bad usage, a trace that cannot be read exactly, or a write error.\n";

static const struct format {
    const char *name;
    void (*render)(const struct profile *profile, FILE *out);
} formats[] = {{"text", render_text}, {"json", render_json}};

static const struct format *find_format(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (strcmp(name, formats[i].name) == 0)
            return &formats[i];
    return NULL;
}

static bool check_distinct(char *const *paths, size_t count, const char *output)
{
    struct file_set files = {0};
    bool distinct = true;
    for (size_t i = 0; distinct && i < count; i++) {
        distinct = file_set_add(&files, paths[i]);
        if (!distinct)
            message("%s is named twice, so its calls would count twice", paths[i]);
    }
    if (distinct && output && !file_set_add(&files, output)) {
        message("%s is one of the traces; the report would overwrite it", output);
        distinct = false;
    }
    file_set_clear(&files);
    return distinct;
}

static bool write_report(const struct profile *profile, const struct format *format,
                         const char *output)
{
    /* Nobody is likely to be reading a report that goes to a file or a script. */
    if (output || format->render != render_text)
        for (struct warning *each = map_first(&profile->warnings); each; each = map_next(each))
            message("warning: %s: %s", each->path, each->message);

    FILE *out = output_open(output);
    if (!out)
        return false;
    format->render(profile, out);
    return output_close(out, output);
}

static int report_main(int argc, char **argv)
{
    static const struct option options[] = {{"format", required_argument, NULL, 'f'},
                                            {"output", required_argument, NULL, 'o'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    const struct format *format = &formats[0];
    const char *output = NULL;
    for (int option; (option = getopt_long(argc, argv, ":o:h", options, NULL)) != -1;) {
        switch (option) {
        case 'f':
            format = find_format(optarg);
            if (!format)
                return verb_misuse(&report_verb, "unknown format '%s'", optarg);
            break;
        case 'o':
            output = strcmp(optarg, "-") == 0 ? NULL : optarg;
            break;
        case 'h':
            return verb_help(&report_verb);
        default:
            return verb_bad_option(&report_verb, option, argv);
        }
    }
    char *const *paths = argv + optind;
    size_t count = (size_t)(argc - optind);
    if (count == 0)
        return verb_misuse(&report_verb, "no trace was given");
    if (!check_distinct(paths, count, output))
        return EXIT_BAD_INPUT;

    struct profile *profile = profile_load(paths, count);
    if (!profile)
        return EXIT_BAD_INPUT;
    bool written = write_report(profile, format, output);
    profile_free(profile);
    return written ? EXIT_SUCCESS : EXIT_BAD_INPUT;
}

const struct verb report_verb = {
    .name = "report",
    .summary = "show where the time went in one or more traces",
    .help = help,
    .failure_status = EXIT_BAD_INPUT,
    .main = report_main,
};
