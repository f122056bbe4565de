/* The meta rows that give each frame and context its number, and the rows of the host's spells. */
#include "preload/writer/rows.h"

#include "format/python_files.h"
#include "preload/base/cache_line.h"
#include "preload/base/settings.h"
#include "preload/base/tables.h"
#include "preload/idle/spells.h"
#include "preload/sites/modules.h"
#include "preload/sites/tuning.h"
#include "preload/writer/csv.h"
#include "preload/writer/file/audience.h"
#include "preload/writer/recording.h"

#include <inttypes.h>
#include <stdio.h>

struct file {
    UT_hash_handle hh;
    unsigned number;
    const char *owner;
    long edition;
};

static struct file *files; /* by path, which is the first such site's */

/* By number. A row is the same in every part, so it is remembered which frames shared one. Threads
 * that make a node at the same moment can pass the limit by a few. */
static struct numbered {
    struct stack_node *node;
    uint32_t first; /* of its row */
    uint32_t edition;
} numbered[2 * MAX_STACK_NODES];
static uint32_t last_number;

uint32_t stack_number(const struct stack_node *node)
{
    return node && numbered[node->number].edition == (uint32_t)edition ? node->number : 0;
}

/* Numbers the nodes of one row, which are given innermost first. */
static void number_row(struct stack_node *const *nodes, int count)
{
    for (uint32_t first = last_number + 1; count--;) {
        nodes[count]->number = ++last_number;
        numbered[last_number] = (struct numbered){.node = nodes[count], .first = first};
    }
}

/* NULL if memory has run out. */
static struct file *file_for(const char *path)
{
    struct file *file = NULL;
    HASH_FIND(hh, files, path, strlen(path), file);
    if (file || !(file = calloc(1, sizeof *file)))
        return file;
    HASH_ADD_KEYPTR(hh, files, path, strlen(path), file);
    if (!file->hh.tbl) {
        free(file);
        return NULL;
    }
    file->number = HASH_COUNT(files);
    return file;
}

/* Gives its number, or 0. */
static unsigned introduce_file(const struct stack_node *line)
{
    struct file *file = file_for(line->line->path);
    if (!file || file->edition == edition)
        return file ? file->number : 0;
    if (!file->edition)
        file->owner = python_owner_name(line->flags);
    audience_introduce(&file->edition);
    begin_meta(META_FILE);
    csv_detail_count(DETAIL_NUMBER, file->number);
    csv_detail_text(DETAIL_PATH, line->line->path);
    csv_detail_word(DETAIL_OWNER, file->owner);
    csv_end_row();
    return file->number;
}

static void begin_numbered(const char *key, const struct stack_node *node)
{
    audience_introduce(&(long){numbered[node->number].edition});
    begin_meta(key);
    csv_detail_count(DETAIL_NUMBER, node->number);
    csv_detail_count(DETAIL_PARENT, node->parent ? node->parent->number : 0);
    numbered[node->number].edition = (uint32_t)edition;
}

static void write_frame(const struct stack_node *node)
{
    unsigned file = node->kind == NODE_LINE ? introduce_file(node) : 0;
    begin_numbered(META_FRAME, node);
    if (node->kind == NODE_LINE) {
        csv_detail_count(DETAIL_FILE, file);
        csv_detail_count(DETAIL_LINE, (uint64_t)node->line->line);
        csv_detail_text(DETAIL_FUNCTION, node->function);
    } else if (node->kind == NODE_OPERATOR) {
        csv_detail_text(DETAIL_OPERATOR, node->name);
    } else {
        csv_detail_text(DETAIL_CLASS, node->class_name);
        if (*node->name)
            csv_detail_text(DETAIL_NAME, node->name);
    }
    csv_end_row();
}

/* A native stack is several times as deep as any other, so one row has all that was new of it. */
static void write_native_frames(uint32_t first)
{
    uint32_t end = first;
    for (; numbered[end].first == first; end++)
        module_introduce(numbered[end].node->native.module);
    begin_numbered(META_FRAME, numbered[first].node);
    csv_add_word(COLUMN_DETAIL, ' ', DETAIL_FRAMES);
    for (uint32_t number = first; number < end; number++) {
        const struct native_frame *native = &numbered[number].node->native;
        char frame[40];
        sprintf(frame, "%u+0x%" PRIxPTR, native->module->number, native->offset);
        csv_add_word(COLUMN_DETAIL, number == first ? '=' : '/', frame);
        numbered[number].edition = (uint32_t)edition;
    }
    csv_end_row();
}

/* Gives its number: 0 for NULL, and if the size cap leaves no room. */
static uint32_t introduce_stack(struct stack_node *innermost)
{
    static struct stack_node *nodes[2 * MAX_STACK_LINES];
    int count = 0;
    for (struct stack_node *node = innermost; node && !stack_number(node); node = node->parent)
        nodes[count++] = node;
    while (count-- && !recording_is_nearly_full()) {
        const struct stack_node *node = nodes[count];
        bool is_native = node->kind == NODE_NATIVE;
        if (!node->number)
            number_row(is_native ? nodes : nodes + count, is_native ? count + 1 : 1);
        if (!is_native)
            write_frame(node);
        else if (!stack_number(node))
            write_native_frames(numbered[node->number].first);
    }
    return stack_number(innermost);
}

SELDOM void context_introduce(struct stack_node *context)
{
    static const char *const keys[CONTEXT_PARTS] = {DETAIL_PYTHON, DETAIL_NATIVE, DETAIL_OPERATOR,
                                                    DETAIL_MODULE};
    bool is_whole = true;
    for (int part = 0; part < CONTEXT_PARTS; part++)
        is_whole &= introduce_stack(context->parts[part]) || !context->parts[part];
    if (!is_whole || recording_is_nearly_full())
        return;
    if (!context->number)
        number_row(&context, 1);
    begin_numbered(META_CALL_CONTEXT, context);
    for (int part = 0; part < CONTEXT_PARTS; part++)
        csv_detail_count(keys[part], stack_number(context->parts[part]));
    csv_detail_count(DETAIL_NO_GRAD, !!(context->flags & NO_GRAD));
    csv_detail_count(DETAIL_AGAIN, !!(context->flags & OPERATOR_AGAIN));
    csv_end_row();
}

void host_rows_write(void)
{
    static const char *const names[] = {TRACE_HOST_STATES(TRACE_TEXT)};
    for (struct spell spell; spells_take(&spell);) {
        if (!recording_has_room_at(spell.start_ns))
            continue;
        uint32_t stack = introduce_stack(spell.stack),
                 holder_stack = introduce_stack(spell.holder_stack);
        if (spell.site)
            site_introduce(spell.site);
        audience_include_span(spell.start_ns, spell.end_ns);
        csv_begin_row(csv_new_id(), KIND_HOST);
        csv_text(COLUMN_NAME, names[spell.state]);
        csv_number(COLUMN_PID, settings.pid);
        csv_number(COLUMN_TID, spell.tid);
        csv_time(COLUMN_START_NS, spell.start_ns);
        csv_number(COLUMN_API_NS, spell.end_ns - spell.start_ns);
        if (spell.site)
            site_write_cell(spell.site);
        csv_detail_count(DETAIL_PYTHON, stack);
        csv_detail_count(DETAIL_HOLDER, (uint32_t)spell.holder_tid);
        csv_detail_count(DETAIL_HOLDER_PYTHON, holder_stack);
        csv_end_row();
    }
}
