#include "preload/writer/rows.h"

#include "format/paths.h"
#include "preload/base/cache_line.h"
#include "preload/base/settings.h"
#include "preload/base/tables.h"
#include "preload/sites/modules.h"
#include "preload/sites/pages.h"
#include "preload/sites/site_table.h"
#include "preload/writer/csv.h"
#include "preload/writer/file/audience.h"

#include <inttypes.h>
#include <stdio.h>

/* A cell has at most this much of a path's end, and then its numbers. */
#define NAME_BYTES 200
#define CELL_BYTES (NAME_BYTES + 48)

/* Text that is in use, so that no two things get the same. */
struct claim {
    UT_hash_handle hh;
    unsigned count;
    const char *name; /* of a file, in its cells */
    char text[];
};

static struct claim *files, *file_names, *stack_names;

/* NULL if memory has run out. */
static struct claim *claim(struct claim **table, const char *text)
{
    struct claim *found = NULL;
    size_t length = strlen(text);
    HASH_FIND(hh, *table, text, length, found);
    if (!found && (found = calloc(1, sizeof *found + length + 1))) {
        memcpy(found->text, text, length + 1);
        HASH_ADD(hh, *table, text, length, found);
        if (!found->hh.tbl) {
            free(found);
            return NULL;
        }
    }
    if (found)
        found->count++;
    return found;
}

/* A row stays one line, and readers trim spaces. */
static void copy_name(char name[NAME_BYTES + 1], const char *text)
{
    size_t length = strlen(text);
    csv_shorten(name, NAME_BYTES + 1, text + (length > NAME_BYTES ? length - NAME_BYTES : 0));
    for (size_t i = 0; name[i]; i++) {
        if ((unsigned char)name[i] < ' ' || (i == 0 && name[i] == ' '))
            name[i] = '?';
    }
}

static unsigned times_claimed(struct claim **table, const char *text)
{
    const struct claim *found = claim(table, text);
    return found ? found->count : 0;
}

/* The shortest end of the path that no earlier file has. */
static const char *new_file_name(const char *path)
{
    char name[CELL_BYTES];
    for (const char *end = base_name(path);;) {
        copy_name(name, end);
        unsigned count = times_claimed(&file_names, name);
        if (count > 1 && end == path)
            sprintf(name + strlen(name), "#%u", count);
        if (count <= 1 || end == path)
            return count ? strdup(name) : NULL;
        for (end--; end > path && end[-1] != '/';)
            end--;
    }
}

static bool name_line(char cell[CELL_BYTES], const struct site *site)
{
    struct claim *file = claim(&files, site->path);
    if (file && !file->name)
        file->name = new_file_name(site->path);
    return file && file->name && snprintf(cell, CELL_BYTES, "%s:%d", file->name, site->line) > 0;
}

/* Stacks that share their innermost frame, as all do that end in a static cudart, are numbered. */
static bool name_stack(char cell[CELL_BYTES], const struct site *site)
{
    copy_name(cell, base_name(site->frames->module->path));
    sprintf(cell + strlen(cell), "+0x%" PRIxPTR, site->frames->offset);
    unsigned count = times_claimed(&stack_names, cell);
    if (count > 1)
        sprintf(cell + strlen(cell), "#%u", count);
    return count;
}

void begin_meta(const char *key)
{
    csv_begin_row(csv_new_id(), KIND_META);
    csv_text(COLUMN_NAME, key);
    csv_number(COLUMN_PID, settings.pid);
}

void module_introduce(struct module *module)
{
    static unsigned last_number;
    if (module->edition == edition)
        return;
    audience_introduce(&module->edition);
    if (!module->number)
        module->number = ++last_number;
    begin_meta(META_MODULE);
    csv_detail_count(DETAIL_NUMBER, module->number);
    csv_detail_text(DETAIL_PATH, module->path);
    if (*module->build_id) {
        csv_detail_text(DETAIL_BUILD_ID, module->build_id);
    } else {
        csv_detail_count(DETAIL_BYTES, (uint64_t)module->file_bytes);
        csv_detail_count(DETAIL_MODIFIED_NS, (uint64_t)module->modified_ns);
    }
    csv_end_row();
}

static void detail_frames(const struct site *site)
{
    csv_add_word(COLUMN_DETAIL, ' ', DETAIL_FRAMES);
    for (int i = 0; i < site->frame_count; i++) {
        char frame[40];
        sprintf(frame, "%u+0x%" PRIxPTR, site->frames[i].module->number, site->frames[i].offset);
        csv_add_word(COLUMN_DETAIL, i ? '/' : '=', frame);
    }
}

static void name_site(struct site *site)
{
    char cell[CELL_BYTES];
    char prepared[CSV_PREPARED_BYTES(CELL_BYTES)];
    if (!(site->path ? name_line(cell, site) : name_stack(cell, site)))
        return;
    csv_prepare(prepared, cell);
    /* LeakSanitizer does not look in the site's pages, so it would take heap memory for lost. */
    site->name = pages_keep_text(cell);
    if (site->name)
        site->cell = strcmp(prepared, cell) == 0 ? site->name : pages_keep_text(prepared);
}

SELDOM static void introduce(struct site *site)
{
    if (!site->cell)
        name_site(site);
    if (!site->cell)
        return;
    for (int i = 0; i < site->frame_count; i++)
        module_introduce(site->frames[i].module);
    audience_introduce(&site->edition);
    begin_meta(META_SITE);
    site_write_cell(site);
    csv_detail_text(DETAIL_CELL, site->name);
    if (site->path) {
        csv_detail_text(DETAIL_PATH, site->path);
        csv_detail_count(DETAIL_LINE, (uint64_t)site->line);
        csv_detail_text(DETAIL_FUNCTION, site->function);
    } else {
        detail_frames(site);
    }
    csv_detail_count(DETAIL_CLOCK, site->reads_clock);
    csv_detail_count(DETAIL_LIBRARY, site->in_library);
    csv_end_row();
}

void site_introduce(struct site *site)
{
    if (site->edition != edition)
        introduce(site);
}

void site_write_cell(const struct site *site)
{
    if (site->cell)
        csv_add_word(COLUMN_SITE, 0, site->cell);
}
