/* What a verb of the command is, and the option handling that all of them share. */
#ifndef SYNCPROF_VERBS_VERB_H
#define SYNCPROF_VERBS_VERB_H

#include <getopt.h>
#include <stddef.h>

#define EXIT_BAD_INPUT 2
/* In place of a status to exit with: carry on. */
#define OPTIONS_READ (-1)

enum format {
    FORMAT_TEXT,
    FORMAT_JSON,
    FORMAT_CSV,
    FORMAT_MARKDOWN,
    FORMAT_HTML,
    FORMAT_COUNT
};

struct verb {
    const char *name;
    const char *summary;
    const char *help;
    int failure_status;
    int (*main)(int argc, char **argv); /* argv[0] is the verb; gives the exit status */
};

extern const struct verb run_verb, report_verb, watch_verb, diff_verb, timeline_verb, convert_verb,
    doctor_verb;

/* Each of these prints, and gives the status to exit with. */
int verb_help(const struct verb *verb);
int verb_misuse(const struct verb *verb, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* For the ':' or '?' that getopt_long has just given, with an option string that has ':' first. */
int verb_bad_option(const struct verb *verb, int option, char *const *argv);

/* The values of --format, and of --limit, whose `all` is SIZE_MAX. Each gives OPTIONS_READ, or as
 * verb_misuse does. */
int verb_read_format(const struct verb *verb, const char *name, enum format *format);
int verb_read_limit(const struct verb *verb, const char *text, size_t *limit);

/* For when text was written for want of a --format. `output` may be NULL. */
void verb_suggest_format(const char *output);

#endif
