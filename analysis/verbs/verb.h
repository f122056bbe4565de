/* What a verb of the command is, and the option handling that all of them share. */
#ifndef SYNCPROF_VERBS_VERB_H
#define SYNCPROF_VERBS_VERB_H

#include <getopt.h>

#define EXIT_BAD_INPUT 2

struct verb {
    const char *name;
    const char *summary;
    const char *help;
    int failure_status;
    int (*main)(int argc, char **argv); /* argv[0] is the verb; gives the exit status */
};

extern const struct verb run_verb, report_verb;

/* Each of these prints, and gives the status to exit with. */
int verb_help(const struct verb *verb);
int verb_misuse(const struct verb *verb, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* For the ':' or '?' that getopt_long has just given, with an option string that has ':' first. */
int verb_bad_option(const struct verb *verb, int option, char *const *argv);

#endif
