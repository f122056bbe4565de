#include "preload/session/blocks.h"

#include "preload/base/clock.h"
#include "preload/base/interposing.h"
#include "preload/base/settings.h"
#include "preload/idle/sampler.h"
#include "preload/session/session.h"
#include "preload/waits/sweep.h"
#include "preload/window/plan.h"
#include "preload/window/window.h"
#include "preload/writer/file/audience.h"
#include "preload/writer/file/block_files.h"
#include "preload/writer/meta_rows.h"
#include "preload/writer/rows.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

static struct block {
    _Atomic enum stage {
        FREE,
        CLAIMED,
        WANTED,
        TAKEN, /* by the writer */
        WRITTEN,
    } stage;
    _Atomic long number;
    int64_t from_ns;
    _Atomic int64_t to_ns; /* INT64_MAX until it ends */
    int error, pid;        /* a fork before the first CUDA call inherits the others' blocks */
    char path[PATH_MAX];
    struct lost_counts lost_before;
} blocks[MAX_BLOCKS];

static bool move(struct block *block, enum stage from, enum stage to)
{
    return atomic_compare_exchange_strong(&block->stage, &from, to);
}

static struct block *numbered(long number)
{
    struct block *block = blocks;
    while (block < blocks + MAX_BLOCKS && (block->stage == FREE || block->number != number))
        block++;
    return block < blocks + MAX_BLOCKS ? block : NULL;
}

static int why_none_can_begin(const char *path)
{
    if (session_was_forked())
        return ECHILD;
    if (session_has_stopped())
        return EPIPE;
    plan_read();
    if (plan_has_window() || plan.max_bytes)
        return EINVAL;
    return !path || strlen(path) < PATH_MAX ? 0 : ENAMETOOLONG;
}

EXPORTED long syncprof_record_begin(const char *path)
{
    static _Atomic long last_number;
    int error = why_none_can_begin(path);
    if (error || !path)
        return -error;
    for (struct block *block = blocks; block < blocks + MAX_BLOCKS; block++) {
        if (!move(block, FREE, CLAIMED))
            continue;
        memcpy(block->path, path, strlen(path) + 1);
        block->number = ++last_number;
        block->error = 0;
        block->pid = getpid();
        block->to_ns = INT64_MAX;
        block->from_ns = session_mark_edge();
        block->stage = WANTED;
        return block->number;
    }
    return -EAGAIN;
}

EXPORTED void syncprof_record_end(long number)
{
    struct block *block = numbered(number);
    if (!block || block->to_ns != INT64_MAX)
        return;
    block->to_ns = session_mark_edge();
    if (!session_has_started())
        move(block, WANTED, WRITTEN);
}

EXPORTED int syncprof_record_result(long number)
{
    struct block *block = numbered(number);
    if (!block)
        return ESRCH;
    if (block->pid != getpid()) {
        block->stage = FREE;
        return ECHILD;
    }
    /* In this order, since the writer completes the blocks before it stops. */
    bool has_stopped = session_has_stopped();
    if (block->stage != WRITTEN)
        return has_stopped ? EPIPE : EINPROGRESS;
    int error = block->error;
    block->stage = FREE;
    return error;
}

bool blocks_take_in(void)
{
    /* As of the pass before, so that no loss inside a block is left out of its count. */
    static struct lost_counts lost;
    bool is_awaited = false;
    for (int place = 0; place < MAX_BLOCKS; place++) {
        struct block *block = &blocks[place];
        if (block->stage == WANTED && block->pid == settings.pid && move(block, WANTED, TAKEN)) {
            block->lost_before = lost;
            block_file_open(place, block->path);
            audience_begin_block(place, block->from_ns);
            meta_open_block(place, block->number, block->from_ns);
        }
        if (block->stage == TAKEN && block->to_ns != INT64_MAX) {
            audience_end_block(place, block->to_ns);
            is_awaited = true;
        }
    }
    lost = meta_lost_counts();
    return is_awaited;
}

static void complete(struct block *block, int64_t to_ns)
{
    int place = (int)(block - blocks);
    host_rows_write();
    meta_write_lacks();
    /* The trace's disk has failed, and calls have had no rows since. */
    bool is_cut_short = window_is_barred();
    if (!is_cut_short)
        meta_close_block(place, &block->lost_before, to_ns);
    audience_drop_block(place);
    int error = block_file_close(place);
    block->error = is_cut_short ? EPIPE : error;
    block->stage = WRITTEN;
}

void blocks_complete(int64_t swept_ns)
{
    for (struct block *block = blocks; block < blocks + MAX_BLOCKS; block++) {
        if (block->stage != TAKEN)
            continue;
        int64_t to_ns = block->to_ns;
        if (to_ns <= swept_ns && sampler_has_posted_until(to_ns) &&
            !sweep_owes_rows_begun_in(block->from_ns, to_ns))
            complete(block, to_ns);
    }
}

void blocks_finish(int64_t end_ns)
{
    for (struct block *block = blocks; block < blocks + MAX_BLOCKS; block++) {
        if (block->stage == TAKEN)
            complete(block, min_ns(block->to_ns, end_ns));
    }
}
