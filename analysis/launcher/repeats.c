#include "analysis/launcher/repeats.h"

#include "analysis/job/folders.h"
#include "analysis/launcher/aside.h"
#include "analysis/launcher/environment.h"
#include "analysis/launcher/traces.h"
#include "analysis/support/message.h"

#define RUN_PREFIX "run-"
#define ASIDE ".failed"

unsigned long repeats_prepare(const char *folder, bool append)
{
    struct trace_list traces = {0};
    bool ready = make_folder(folder) && trace_list_add_folder(&traces, folder);
    if (ready && traces.count && !append) {
        /* If one rank stayed away, the others would wait for it for ever. */
        long ranks = 0;
        ready = environment_rank(&ranks) >= 0 && ranks > 1;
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
    bool moved = count;
    for (size_t i = 0; moved && i < count; i++)
        moved = move_aside(paths[i], ASIDE);
    if (moved)
        message("what it recorded is in %s/" ASIDE ", which a diff of %s leaves out", folder,
                folder);
}
