#include "analysis/verbs/verb.h"

#include "analysis/support/memory.h"
#include "analysis/support/message.h"
#include "analysis/support/output.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

int verb_help(const struct verb *verb)
{
    fputs(verb->help, stdout);
    return output_close(stdout, NULL) ? EXIT_SUCCESS : verb->failure_status;
}

int verb_misuse(const struct verb *verb, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = vformat_text(format, arguments);
    va_end(arguments);
    message("%s; see 'syncprof %s --help'", text, verb->name);
    free(text);
    return verb->failure_status;
}

int verb_bad_option(const struct verb *verb, int option, char *const *argv)
{
    const char *word = argv[optind - 1];
    if (option == ':')
        return verb_misuse(verb, "%s needs a value", word);
    /* Inside a cluster such as -xy, optind has not yet moved past the word. */
    if (optopt && strncmp(word, "--", 2) != 0)
        return verb_misuse(verb, "unknown option -%c", optopt);
    return verb_misuse(verb, "unknown option %s", word);
}

static const struct {
    const char *name, *files;
} formats[FORMAT_COUNT] = {{"text", "*.txt"},
                           {"json", "*.json"},
                           {"csv", "*.csv"},
                           {"markdown", "*.@(md|markdown)"},
                           {"html", "*.htm?(l)"}};

int verb_read_format(const struct verb *verb, const char *name, enum format *format)
{
    for (enum format each = 0; each < FORMAT_COUNT; each++) {
        if (strcmp(name, formats[each].name) == 0) {
            *format = each;
            return OPTIONS_READ;
        }
    }
    return verb_misuse(verb, "unknown format '%s'", name);
}

void verb_suggest_format(const char *output)
{
    for (enum format each = FORMAT_TEXT + 1; output && each < FORMAT_COUNT; each++)
        if (fnmatch(formats[each].files, output, FNM_EXTMATCH | FNM_CASEFOLD) == 0)
            message("warning: %s was written as text; you probably meant --format %s", output,
                    formats[each].name);
}

int verb_read_limit(const struct verb *verb, const char *text, size_t *limit)
{
    bool is_number = !text[strspn(text, "0123456789")];
    *limit = strcmp(text, "all") == 0 ? SIZE_MAX : is_number ? strtoul(text, NULL, 10) : 0;
    return *limit
               ? OPTIONS_READ
               : verb_misuse(verb, "--limit takes a whole number from 1, or all, not '%s'", text);
}
