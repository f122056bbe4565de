/* Stacks for flame graph viewers: a line for each, as `outer;inner nanoseconds`. */
#include "analysis/render/formats.h"

#include "analysis/support/utf8.h"

#include <inttypes.h>

/* The format has no escapes. A line that begins with # is a comment to some readers. */
static char *frame_text(const char *name)
{
    char *text = utf8_printable(name);
    for (char *at = text; (at = strchr(at, ';'));)
        *at = ',';
    if (*text == '#' || *text == ' ')
        *text = '_';
    return text;
}

static int by_text(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

static char *line_of(const struct flame *flame, char *const *texts, uint32_t index,
                     enum weight weight)
{
    size_t bytes = 0;
    for (uint32_t at = index; at != NONE; at = flame_node_at(flame, at)->parent)
        bytes += strlen(texts[flame_node_at(flame, at)->name]) + 1;
    char *line = allocate_zeroed(bytes + 1);
    for (uint32_t at = index; at != NONE; at = flame_node_at(flame, at)->parent) {
        const char *text = texts[flame_node_at(flame, at)->name];
        bytes -= strlen(text) + 1;
        *stpcpy(line + bytes, text) = at == index ? ' ' : ';';
    }
    append_text(&line, "%" PRId64, flame_node_at(flame, index)->self_ns[weight]);
    return line;
}

void render_folded(const struct profile *profile, const struct view *view, FILE *out)
{
    const struct flame *flame = &profile->model.flame;
    char **texts = allocate_array(flame->names.count, sizeof *texts);
    char **lines = allocate_array(flame->nodes.count, sizeof *lines);
    for (uint32_t i = 0; i < flame->names.count; i++)
        texts[i] = frame_text(flame_name_at(flame, i));
    size_t count = 0;
    for (uint32_t i = 0; i < flame->nodes.count; i++)
        if (flame_node_at(flame, i)->self_ns[view->weight])
            lines[count++] = line_of(flame, texts, i, view->weight);
    sort_array(lines, count, sizeof *lines, by_text);
    for (size_t i = 0; i < count; i++) {
        fprintf(out, "%s\n", lines[i]);
        free(lines[i]);
    }
    for (uint32_t i = 0; i < flame->names.count; i++)
        free(texts[i]);
    free(texts);
    free(lines);
}
