#include "analysis/input/imported/frames.h"

#include "analysis/support/utf8.h"
#include "format/paths.h"

/* Of a file's or a function's name, in a site's cell. */
#define CELL_COLUMNS 200

struct numbered_file {
    uint32_t number;
    char *name; /* in cells; NULL until one needs it */
};

static const struct scope_key *key_at(const struct frames *frames, uint32_t key)
{
    return catalog_at(&frames->import->scope_keys, key);
}

static unsigned owner_of(const struct import *import, const struct scope_key *key)
{
    return CODE_OWNER & (key->owner ? key->owner
                                    : python_classify(import_text_of(import, key->place),
                                                      import_text_of(import, key->name), false));
}

static struct numbered_file *file_of_key(struct frames *frames, const struct scope_key *key,
                                         unsigned owner)
{
    const uint32_t identity[] = {key->place, owner};
    struct numbered_file *file =
        map_obtain(&frames->files, identity, sizeof identity, sizeof *file);
    if (!file->number) {
        detail_count(frames->sink, DETAIL_NUMBER,
                     file->number = (uint32_t)map_count(&frames->files));
        detail_text(frames->sink, DETAIL_PATH, import_text_of(frames->import, key->place));
        detail_text(frames->sink, DETAIL_OWNER, python_owner_name(owner));
        sink_give_meta(frames->sink, META_FILE);
    }
    return file;
}

static uint32_t number_or_0(const struct numbered_frame *frame)
{
    return frame ? frame->number : 0;
}

static void give_frame(struct frames *frames, struct numbered_frame *frame, uint32_t parent)
{
    const struct scope_key *key = key_at(frames, frame->key);
    const char *name = import_text_of(frames->import, key->name);
    struct sink *sink = frames->sink;
    uint32_t file = key->kind == SCOPE_PYTHON ? file_of_key(frames, key, frame->owner)->number : 0;
    detail_count(sink, DETAIL_NUMBER, frame->number = ++frames->last_number);
    detail_count(sink, DETAIL_PARENT, parent);
    detail_count(sink, DETAIL_FILE, file);
    detail_count(sink, DETAIL_LINE, key->line);
    detail_text(sink,
                file                        ? DETAIL_FUNCTION
                : key->kind == SCOPE_MODULE ? DETAIL_CLASS
                                            : DETAIL_OPERATOR,
                name);
    if (key->kind == SCOPE_MODULE)
        detail_text(sink, DETAIL_NAME, import_text_of(frames->import, key->place));
    sink_give_meta(sink, META_FRAME);
}

struct numbered_frame *frames_add(struct frames *frames, struct numbered_frame *parent,
                                  uint32_t key)
{
    const uint32_t identity[] = {number_or_0(parent), key};
    struct numbered_frame *frame =
        map_obtain(&frames->known, identity, sizeof identity, sizeof *frame);
    if (frame->number)
        return frame;
    frame->key = key;
    frame->site = parent ? parent->site : NULL;
    if (key_at(frames, key)->kind == SCOPE_PYTHON)
        frame->owner = owner_of(frames->import, key_at(frames, key));
    /* The innermost of the best owner's, as in docs/reference/attribution.md. */
    if (frame->owner >= (frame->site ? frame->site->owner : CODE_FRAMEWORK))
        frame->site = frame;
    give_frame(frames, frame, *identity);
    return frame;
}

static char *fit_for_cell(const char *text)
{
    char *name = utf8_printable(text);
    name[utf8_fit(name, CELL_COLUMNS)] = '\0';
    return name;
}

/* A file's name, with as much of its folder as tells it from those before. */
static char *new_file_name(struct frames *frames, const char *path)
{
    for (const char *end = base_name(path);;) {
        char *name = fit_for_cell(end);
        uint32_t *uses = map_obtain(&frames->file_names, name, strlen(name), sizeof *uses);
        bool is_whole = end == path || strlen(end) > CELL_COLUMNS;
        if (++*uses > 1 && is_whole)
            append_text(&name, "#%u", *uses);
        if (*uses == 1 || is_whole)
            return name;
        free(name);
        for (end--; end > path && end[-1] != '/';)
            end--;
    }
}

static const char *give_site(struct frames *frames, const struct numbered_frame *frame)
{
    const struct scope_key *key = key_at(frames, frame->key);
    const char *path = import_text_of(frames->import, key->place);
    const char *function = import_text_of(frames->import, key->name);
    struct numbered_file *file = file_of_key(frames, key, frame->owner);
    if (!file->name)
        file->name = new_file_name(frames, path);
    char *cell = key->line ? format_text("%s:%u", file->name, key->line) : fit_for_cell(function);
    char *kept = map_obtain(&frames->cells, cell, strlen(cell), strlen(cell) + 1);
    if (!*kept && *cell) {
        struct sink *sink = frames->sink;
        struct row row = sink_meta(sink, META_SITE);
        row.site = memcpy(kept, cell, strlen(cell) + 1);
        detail_text(sink, DETAIL_CELL, cell);
        detail_text(sink, DETAIL_PATH, key->line ? path : "");
        detail_count(sink, DETAIL_LINE, key->line);
        detail_text(sink, DETAIL_FUNCTION, function);
        detail_count(sink, DETAIL_LIBRARY, frame->owner != CODE_USERS);
        sink_give(sink, &row);
    }
    free(cell);
    return kept;
}

const char *frames_site(struct frames *frames, const struct numbered_frame *innermost)
{
    struct numbered_frame *site = innermost ? innermost->site : NULL;
    if (site && !site->cell)
        site->cell = give_site(frames, site);
    return site ? site->cell : "";
}

uint32_t frames_context(struct frames *frames, const struct numbered_frame *python,
                        const struct numbered_frame *operator_frame,
                        const struct numbered_frame *module, bool is_again)
{
    static const char *const keys[] = {DETAIL_PYTHON, DETAIL_OPERATOR, DETAIL_MODULE, DETAIL_AGAIN};
    const uint32_t parts[] = {number_or_0(python), number_or_0(operator_frame), number_or_0(module),
                              is_again};
    if (!python && !operator_frame && !module)
        return 0;
    uint32_t *number = map_obtain(&frames->contexts, parts, sizeof parts, sizeof *number);
    if (!*number) {
        detail_count(frames->sink, DETAIL_NUMBER, *number = ++frames->last_number);
        for (size_t i = 0; i < COUNT_OF(keys); i++)
            detail_count(frames->sink, keys[i], parts[i]);
        sink_give_meta(frames->sink, META_CALL_CONTEXT);
    }
    return *number;
}

static void release_file(void *record)
{
    free(((struct numbered_file *)record)->name);
}

void frames_release(struct frames *frames)
{
    map_clear(&frames->known, NULL);
    map_clear(&frames->files, release_file);
    map_clear(&frames->file_names, NULL);
    map_clear(&frames->cells, NULL);
    map_clear(&frames->contexts, NULL);
}
