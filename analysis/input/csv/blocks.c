#include "analysis/input/csv/blocks.h"

#include "analysis/input/csv/plain.h"
#include "analysis/support/containers.h"
#include "analysis/support/threads.h"

/* A block and its entries stay in a core's own cache. */
#define BLOCK_BYTES (4 * CHUNK_BYTES)
/* A block of shorter rows than the preload's is read in several goes. */
#define BLOCK_ENTRIES (BLOCK_BYTES / 100)
#define BLOCK_COUNT 8
#define ENTRIES_AHEAD 8
/* One inflates while the other parses. Taking the rows is slower than either. */
#define READING_THREADS 2
/* A shorter file is read before a thread would pay. */
#define THREADED_BYTES ((int64_t)1 << 20)

struct block {
    char *text;
    struct csv_records unread;
    struct entry *entries;
    size_t count;
    int64_t largest[COLUMN_COUNT];
    bool is_ready;
};

struct blocks {
    struct input *input;
    struct csv *csv;
    bool is_plain;
    struct notation *notation;

    /* The caller's alone. */
    struct block *current;
    struct entry *next, *end;
    struct thread threads[READING_THREADS];
    size_t thread_count;

    pthread_mutex_t lock;
    pthread_cond_t has_room, has_block;
    struct block ring[BLOCK_COUNT];
    size_t ring_size;
    size_t begun, passed; /* blocks, since the start */
    bool is_cutting;      /* some thread has `csv` */
    bool is_stalled;      /* the last one begun is empty, so `csv` is kept for the caller */
    bool is_closing;
};

static void parse(struct block *block, bool is_plain)
{
    struct csv_records *unread = &block->unread;
    struct entry *entry = block->entries;
    for (; unread->text < unread->end && entry < block->entries + BLOCK_ENTRIES; entry++) {
        char *next = is_plain ? plain_read(unread->text, &entry->row, block->largest) : NULL;
        entry->is_row = next;
        if (next) {
            entry->row.line = unread->line++;
            unread->text = next;
        } else {
            entry->record = csv_take_record(unread);
        }
    }
    block->count = (size_t)(entry - block->entries);
}

static bool can_begin(const struct blocks *blocks)
{
    return !blocks->is_cutting && !blocks->is_stalled &&
           blocks->begun < blocks->passed + blocks->ring_size;
}

/* With the lock, which it lets go of meanwhile. */
static void make_block(struct blocks *blocks)
{
    struct block *block = &blocks->ring[blocks->begun++ % blocks->ring_size];
    blocks->is_cutting = true;
    pthread_mutex_unlock(&blocks->lock);
    block->unread = csv_next_records(blocks->csv, block->text, BLOCK_BYTES);

    pthread_mutex_lock(&blocks->lock);
    blocks->is_cutting = false;
    blocks->is_stalled = block->unread.text == block->unread.end;
    if (can_begin(blocks))
        pthread_cond_signal(&blocks->has_room);
    pthread_mutex_unlock(&blocks->lock);
    parse(block, blocks->is_plain);

    pthread_mutex_lock(&blocks->lock);
    block->is_ready = true;
    pthread_cond_signal(&blocks->has_block);
}

static void read_ahead(void *context)
{
    struct blocks *blocks = context;
    pthread_mutex_lock(&blocks->lock);
    while (!blocks->is_closing) {
        if (can_begin(blocks))
            make_block(blocks);
        else
            pthread_cond_wait(&blocks->has_room, &blocks->lock);
    }
    pthread_mutex_unlock(&blocks->lock);
}

static void grow_ring(struct blocks *blocks, size_t size)
{
    for (; blocks->ring_size < size; blocks->ring_size++)
        blocks->ring[blocks->ring_size] = (struct block){
            .text = allocate_zeroed(BLOCK_BYTES + PLAIN_OVERREAD_BYTES),
            .entries = allocate_zeroed(BLOCK_ENTRIES * sizeof(struct entry)),
        };
}

/* A thread that waited for a pipe could not be called back, and so would hold up a refusal. */
static bool may_read_ahead(const struct blocks *blocks)
{
    return input_file_bytes(blocks->input) > 0;
}

/* With the lock, and no block begun. A core may come free at any time. */
static void start_threads(struct blocks *blocks)
{
    if (!may_read_ahead(blocks) || (input_file_bytes(blocks->input) < THREADED_BYTES &&
                                    blocks->passed < THREADED_BYTES / BLOCK_BYTES))
        return;
    while (blocks->thread_count < READING_THREADS &&
           thread_start(&blocks->threads[blocks->thread_count], read_ahead, blocks))
        blocks->thread_count++;
    if (blocks->thread_count)
        grow_ring(blocks, BLOCK_COUNT);
}

struct blocks *blocks_open(struct input *input, struct csv *csv, bool is_plain,
                           struct notation *notation)
{
    struct blocks *blocks = allocate_zeroed(sizeof *blocks);
    *blocks = (struct blocks){input,
                              csv,
                              is_plain,
                              notation,
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .has_room = PTHREAD_COND_INITIALIZER,
                              .has_block = PTHREAD_COND_INITIALIZER};
    grow_ring(blocks, 1);
    return blocks;
}

static struct block *next_block(struct blocks *blocks)
{
    pthread_mutex_lock(&blocks->lock);
    if (blocks->current) {
        blocks->is_stalled &= blocks->current->count > 0;
        blocks->current->is_ready = false;
        blocks->passed++;
    }
    /* Waking a thread costs as much as many rows, so it is given several blocks to make. */
    if (!blocks->thread_count)
        start_threads(blocks);
    else if (blocks->begun - blocks->passed <= BLOCK_COUNT / 2)
        pthread_cond_signal(&blocks->has_room);
    struct block *block = &blocks->ring[blocks->passed % blocks->ring_size];
    while (!block->is_ready) {
        if (can_begin(blocks))
            make_block(blocks);
        else
            pthread_cond_wait(&blocks->has_block, &blocks->lock);
    }
    pthread_mutex_unlock(&blocks->lock);
    input_show_progress(blocks->input);
    return block;
}

/* What another core has parsed is in that core's cache. */
static inline __attribute__((always_inline)) void fetch(const struct entry *far,
                                                        const struct entry *near)
{
    for (size_t bytes = 0; bytes < sizeof *far; bytes += CACHE_LINE_BYTES)
        __builtin_prefetch((const char *)far + bytes);
    if (!near->is_row)
        return;
    __builtin_prefetch(near->row.api);
    __builtin_prefetch(near->row.symbol);
    __builtin_prefetch(near->row.grid);
    __builtin_prefetch(near->row.detail);
    __builtin_prefetch(near->row.detail + CACHE_LINE_BYTES / 2);
}

struct entry *blocks_next(struct blocks *blocks)
{
    if (blocks->end - blocks->next > ENTRIES_AHEAD)
        fetch(blocks->next + ENTRIES_AHEAD, blocks->next + ENTRIES_AHEAD / 2);
    if (blocks->next != blocks->end)
        return blocks->next++;
    struct block *block = blocks->current;
    if (block && block->unread.text < block->unread.end)
        parse(block, blocks->is_plain);
    else
        block = blocks->current = next_block(blocks);
    for (unsigned column = 0; column < COLUMN_COUNT; column++)
        notation_note_plain(blocks->notation, column, block->largest[column]);
    blocks->next = block->entries;
    blocks->end = block->entries + block->count;
    return block->count ? blocks->next++ : NULL;
}

void blocks_close(struct blocks *blocks, bool to_blame)
{
    pthread_mutex_lock(&blocks->lock);
    blocks->is_closing = true;
    pthread_cond_broadcast(&blocks->has_room);
    pthread_mutex_unlock(&blocks->lock);
    for (size_t i = 0; i < blocks->thread_count; i++)
        thread_join(&blocks->threads[i]);
    /* As far as any thread might have got. */
    for (; to_blame && may_read_ahead(blocks) && !blocks->is_stalled &&
           blocks->begun < blocks->passed + BLOCK_COUNT;
         blocks->begun++) {
        struct csv_records records = csv_next_records(blocks->csv, blocks->ring->text, BLOCK_BYTES);
        blocks->is_stalled = records.text == records.end;
    }
    for (size_t i = 0; i < blocks->ring_size; i++) {
        free(blocks->ring[i].text);
        free(blocks->ring[i].entries);
    }
    free(blocks);
}
