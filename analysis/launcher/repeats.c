#include "analysis/launcher/repeats.h"

#include "analysis/job/folders.h"
#include "analysis/launcher/traces.h"
#include "analysis/support/message.h"
#include "format/settings.h"

#include <errno.h>
#include <sys/stat.h>

#define RUN_PREFIX "run-"
#define ASIDE ".failed"

static bool make_folder(const char *folder)
{
    char *path = format_text("%s/", folder);
    bool made = true;
    for (char *slash = path; made && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        struct stat status;
        if (mkdir(path, 0777) != 0) {
            int error = errno == EEXIST ? ENOTDIR : errno;
            made = stat(path, &status) == 0 && S_ISDIR(status.st_mode);
            if (!made)
                message("cannot make the folder %s: %s", path, strerror(error));
        }
        *slash = '/';
    }
    free(path);
    return made;
}

static bool is_one_of_several_ranks(void)
{
    static const struct trace_launcher launchers[] = {TRACE_LAUNCHERS};
    for (size_t i = 0; i < COUNT_OF(launchers); i++) {
        const char *ranks = getenv(launchers[i].ranks);
        if (getenv(launchers[i].rank))
            return ranks && strtol(ranks, NULL, 10) > 1;
    }
    return false;
}

unsigned long repeats_prepare(const char *folder, bool append)
{
    struct trace_list traces = {0};
    bool ready = make_folder(folder) && trace_list_add_folder(&traces, folder);
    if (ready && traces.count && !append) {
        /* If one rank stayed away, the others would wait for it for ever. */
        ready = is_one_of_several_ranks();
        message(
            ready
                ? "warning: %s already has traces, such as %s, which are taken to be other ranks'"
                : "%s already has traces, such as %s; remove them, name another folder, or add to "
                  "them with --append",
            folder, traces.paths[0]);
    }
    unsigned last = 0;
    for (size_t i = 0; i < traces.count; i++) {
        const char *name = basename(traces.paths[i]);
        unsigned number = strncmp(name, RUN_PREFIX, strlen(RUN_PREFIX)) == 0
                              ? (unsigned)strtoul(name + strlen(RUN_PREFIX), NULL, 10)
                              : 0;
        last = number > last ? number : last;
    }
    trace_list_release(&traces);
    return ready ? last + 1UL : 0;
}

char *repeats_pattern(const char *folder, unsigned long number)
{
    char *pattern = traces_literal(folder);
    append_text(&pattern, "%s" RUN_PREFIX "%02lu.%%p.csv",
                folder[strlen(folder) - 1] == '/' ? "" : "/", number);
    return pattern;
}

void repeats_set_aside(const char *folder, char *const *paths, size_t count)
{
    if (!count)
        return;
    char *aside = format_text("%s/" ASIDE, folder);
    bool moved = make_folder(aside);
    for (size_t i = 0; moved && i < count; i++) {
        char *path = format_text("%s/%s", aside, basename(paths[i]));
        if (!(moved = rename(paths[i], path) == 0))
            message("cannot move %s to %s: %s", paths[i], aside, strerror(errno));
        free(path);
    }
    if (moved)
        message("what it recorded is in %s, which a diff of %s leaves out", aside, folder);
    free(aside);
}
