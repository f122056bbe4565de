/* The syncprof command: picks a verb from the table and hands over to it. */
#include "analysis/support/containers.h"
#include "analysis/support/message.h"
#include "analysis/support/output.h"
#include "analysis/verbs/verb.h"

static const struct verb *const verbs[] = {&run_verb,      &report_verb,  &watch_verb, &diff_verb,
                                           &timeline_verb, &convert_verb, &doctor_verb};

static void print_usage(FILE *out)
{
    fputs("Usage: syncprof COMMAND [ARGUMENT...]\n"
          "\n"
          "Separates launch overhead, execution time and waiting in unmodified CUDA programs.\n"
          "\n"
          "Commands:\n",
          out);
    for (size_t i = 0; i < COUNT_OF(verbs); i++)
        fprintf(out, "  %-12s%s\n", verbs[i]->name, verbs[i]->summary);
    fputs("\n"
          "Options:\n"
          "  -h, --help  show this help; after a command, show that command's\n"
          "  --version   show the version\n"
          "\n"
          "Start with: syncprof run -- ./app\n",
          out);
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_BAD_INPUT;
    }
    const char *word = argv[1];
    for (size_t i = 0; i < COUNT_OF(verbs); i++) {
        if (strcmp(word, verbs[i]->name) == 0) {
            memory_set_exit_status(verbs[i]->failure_status);
            return verbs[i]->main(argc - 1, argv + 1);
        }
    }

    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
        print_usage(stdout);
    } else if (strcmp(word, "--version") == 0) {
        puts("syncprof " SYNCPROF_VERSION);
    } else {
        message("unknown %s '%s'; see 'syncprof --help'", *word == '-' ? "option" : "command",
                word);
        return EXIT_BAD_INPUT;
    }
    return output_close(stdout, NULL) ? EXIT_SUCCESS : EXIT_BAD_INPUT;
}
