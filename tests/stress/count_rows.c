/* count_rows PROGRESS <TRACE
 *
 * Reads the trace of many_threads as it is written, and tells that program how far it has got.
 * Prints each thread's tally, the meta rows, and the program's resident size along the way.
 * The product's reader is of no use here: it waits for whole blocks. */
#include "format/trace.h"
#include "preload/base/clock.h"
#include "tests/stress/progress.h"
#include "tests/stress/tally.h"

#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MOST_IDS (1 << 30)
#define MOST_TIDS (1 << 22) /* Linux's limit */
#define CALLS_PER_MEASUREMENT 100000

static struct progress *progress;
static struct tally **tallies;
static uint8_t *ids_seen;
static struct {
    uint64_t calls, rows, clock_rows, failed, untimed;
} counts;

static void *zeros(size_t count, size_t size)
{
    void *memory = calloc(count, size);
    if (!memory)
        err(1, "calloc");
    return memory;
}

/* 0 for an empty cell. */
static uint64_t number(const char *cell)
{
    return strtoull(cell, NULL, 10);
}

/* Only a meta row has quotes, in its last cell. */
static void split(char *line, char *cells[COLUMN_COUNT])
{
    for (int i = 0; i < COLUMN_COUNT; i++) {
        cells[i] = strsep(&line, i < COLUMN_COUNT - 1 ? "," : "\n");
        if (!line)
            errx(1, "row %s is incomplete", cells[0]);
    }
}

static void take_id(uint64_t id)
{
    if (id >= MOST_IDS || ids_seen[id / 8] & 1 << id % 8)
        errx(1, "id %" PRIu64 " is repeated or absurd", id);
    ids_seen[id / 8] |= (uint8_t)(1 << id % 8);
}

static void measure_memory(const char *pid)
{
    char text[128];
    snprintf(text, sizeof text, "/proc/%s/statm", pid);
    FILE *file = fopen(text, "r");
    if (!file)
        return;
    const char *pages = fgets(text, sizeof text, file) ? strchr(text, ' ') : NULL;
    if (pages && number(pages))
        printf("resident %" PRIu64 " %" PRIu64 "\n", counts.calls,
               number(pages) * (uint64_t)getpagesize());
    fclose(file);
}

static enum api api_named(const char *name)
{
    for (enum api api = 0; api < API_COUNT; api++) {
        if (strcmp(api_names[api], name) == 0)
            return api;
    }
    errx(1, "the program never called %s", name);
}

static void count_call(char *const cells[COLUMN_COUNT])
{
    const char *kind = cells[COLUMN_KIND];
    const char *polls = strstr(cells[COLUMN_DETAIL], "polls=");
    bool is_work = strstr("kernel graph memcpy memset other", kind);
    struct call_facts call = {
        .api = polls ? API_query : api_named(cells[COLUMN_API]),
        .size = strcmp(kind, "range") == 0
                    ? number(cells[COLUMN_NAME])
                    : number(cells[COLUMN_GRID]) + number(cells[COLUMN_BYTES]),
        .is_captured = strstr(cells[COLUMN_TAGS], "captured"),
        .runs_on_second_device = is_work && number(cells[COLUMN_DEVICE]) == 1,
    };
    uint32_t calls = polls ? (uint32_t)number(strchr(polls, '=') + 1) : 1;
    uint64_t tid = number(cells[COLUMN_TID]) % MOST_TIDS;
    if (!tallies[tid])
        tallies[tid] = zeros(1, sizeof(struct tally));
    tally_add(tallies[tid], &call, calls);
    ADD(progress->threads[tid % THREAD_SLOTS].read, calls);

    counts.failed += strstr(cells[COLUMN_TAGS], "failed") != NULL;
    counts.untimed += is_work && !call.is_captured && !*cells[COLUMN_EXEC_NS] &&
                      !strstr(cells[COLUMN_TAGS], "thinned");
    counts.calls += calls;
    if (counts.calls % CALLS_PER_MEASUREMENT < calls)
        measure_memory(cells[COLUMN_PID]);
}

static void take_row(char *line)
{
    char *cells[COLUMN_COUNT];
    split(line, cells);
    take_id(number(cells[COLUMN_ID]));
    const char *kind = cells[COLUMN_KIND];
    if (strcmp(kind, "meta") == 0) {
        printf("meta %s %s\n", cells[COLUMN_NAME], cells[COLUMN_DETAIL]);
        return;
    }
    counts.rows++;
    if (strcmp(kind, "clock") == 0)
        counts.clock_rows++;
    else if (strcmp(kind, "pending") != 0 && strcmp(kind, "host") != 0 && strcmp(kind, "node") != 0)
        count_call(cells);
}

int main(int count, char **arguments)
{
    if (count != 2)
        errx(2, "usage: count_rows PROGRESS <TRACE");
    progress = progress_open(arguments[1]);
    tallies = zeros(MOST_TIDS, sizeof(struct tally *));
    ids_seen = zeros(MOST_IDS / 8, 1);
    while (!PEEK(progress->may_read))
        sleep_ns(MS);

    char *line = NULL;
    size_t room = 0;
    for (bool is_header = true; getline(&line, &room, stdin) > 0; is_header = false) {
        if (!is_header)
            take_row(line);
    }
    free(line);
    for (int tid = 0; tid < MOST_TIDS; tid++) {
        if (tallies[tid])
            tally_print(tallies[tid], tid);
    }
    printf("count rows %" PRIu64 "\ncount clock_rows %" PRIu64 "\ncount failed %" PRIu64
           "\ncount untimed %" PRIu64 "\n",
           counts.rows, counts.clock_rows, counts.failed, counts.untimed);
    return 0;
}
