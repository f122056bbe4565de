#include "analysis/sources/sources.h"

#include "analysis/sources/native.h"
#include "analysis/support/containers.h"
#include "analysis/support/utf8.h"

#include <inttypes.h>

/* The end of a path from the start of a folder's name. */
struct ending {
    const char *path; /* of the first file that has it */
    bool is_shared;
};

/* The next longer ending, or NULL after the whole path. The first follows the path's own end. */
static const char *longer_ending(const char *path, const char *ending)
{
    if (ending == path)
        return NULL;
    for (ending--; ending > path && ending[-1] != '/';)
        ending--;
    return ending;
}

/* Sets `changed` if an ending that another file was given has turned out to be shared. */
static const char *claim_ending(struct map *endings, const char *path, bool *changed)
{
    for (const char *text = strchr(path, '\0'); (text = longer_ending(path, text));) {
        struct ending *ending = map_find(endings, text, strlen(text));
        if (!ending) {
            ending = map_add(endings, text, strlen(text), sizeof *ending);
            ending->path = path;
        }
        if (!ending->is_shared && strcmp(ending->path, path) == 0)
            return text;
        *changed |= !ending->is_shared;
        ending->is_shared = true;
    }
    return path;
}

static void give_label(struct site_record *site, struct map *endings, bool *changed)
{
    free(site->label);
    if (site->line)
        site->label =
            format_text("%s:%" PRId64, claim_ending(endings, site->path, changed), site->line);
    else
        site->label = copy_text(*site->function ? site->function : *site->cell ? site->cell : "?");
}

/* A file goes by the shortest end of its path that no other has. */
static void give_labels(struct sources *sources)
{
    struct map endings = {0};
    for (bool changed = true; changed;) {
        changed = false;
        for (struct site_record *site = map_first(&sources->sites); site; site = map_next(site))
            if (site->is_wanted)
                give_label(site, &endings, &changed);
    }
    map_clear(&endings, NULL);
}

/* A trace that was cut down by hand may have `train.py:42` and no row about it. */
static void read_cell(struct site_record *site)
{
    const char *colon = strrchr(site->cell, ':');
    if (!colon || !colon[1] || colon[1 + strspn(colon + 1, "0123456789")])
        return;
    char *path = format_text("%.*s", (int)(colon - site->cell), site->cell);
    site_set_place(site, path, strtoll(colon + 1, NULL, 10), "");
    free(path);
}

static char *explain(enum obstacle obstacle, const char *path)
{
    static const char *const endings[OBSTACLE_COUNT] = {
        [NO_DEBUG_INFO] =
            "has code without line numbers: compile it with -g, which leaves it as fast",
        [STRIPPED] = "is stripped: compile it with -g and do not strip it",
        [MISSING] = "is not on this machine: report where it ran, or record with `syncprof run`, "
                    "which stores the lines",
        [REBUILT] = "has changed since it ran: record again with `syncprof run`, which stores the "
                    "lines",
        [NO_ADDR2LINE] = "needs addr2line to be read: install binutils",
        [ADDR2LINE_FAILED] = "could not be read by addr2line, or not in time",
    };
    char *name = utf8_printable(path && *path ? path : "the program");
    char *sentence =
        format_text("Some sites have no source line, because %s %s.", name, endings[obstacle]);
    free(name);
    return sentence;
}

/* About the obstacle that most sites have. */
static char *explain_commonest(const struct sources *sources)
{
    size_t counts[OBSTACLE_COUNT] = {0};
    const char *paths[OBSTACLE_COUNT] = {0};
    enum obstacle commonest = NO_OBSTACLE;
    for (struct site_record *site = map_first(&sources->sites); site; site = map_next(site)) {
        enum obstacle obstacle = site->is_stored && !site->line ? NO_DEBUG_INFO : site->obstacle;
        if (!site->is_wanted || !obstacle)
            continue;
        paths[obstacle] = paths[obstacle] ? paths[obstacle] : site->obstacle_path;
        if (++counts[obstacle] > counts[commonest])
            commonest = obstacle;
    }
    return commonest ? explain(commonest, paths[commonest]) : NULL;
}

char *sources_resolve(struct sources *sources, const char *const *cells, size_t count,
                      struct source *found)
{
    for (size_t i = 0; i < count; i++) {
        struct site_record *site = site_records_obtain(sources, cells[i]);
        site->is_wanted = true;
        if (!*site->frames && !*site->path && !site->is_stored)
            read_cell(site);
    }
    native_resolve(sources);
    give_labels(sources);
    for (size_t i = 0; i < count; i++) {
        const struct site_record *site = site_records_obtain(sources, cells[i]);
        found[i] =
            (struct source){site->label, site->function, site->path, site->line, site->in_library};
    }
    return explain_commonest(sources);
}
