/* Blocks keep their contents as they move between the heap and files, on several threads at once;
 * the sort is stable; and a control group's limit is found. */
#include "tests/unit.h"

#include "analysis/support/allowance.h"
#include "analysis/support/memory.h"
#include "analysis/support/order.h"
#include "analysis/support/spill.h"

#include <ftw.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define THREADS 3
#define BLOCKS 16

static size_t random_below(uint64_t *seed, size_t limit)
{
    *seed = *seed * UINT64_C(0x9E3779B97F4A7C15) + 1;
    return (size_t)(*seed >> 33) % limit;
}

static bool is_all(const char *block, size_t bytes, char value)
{
    return !bytes || (*block == value && memcmp(block, block + 1, bytes - 1) == 0);
}

/* Gives NULL if all was well. */
static void *churn(void *seed)
{
    char *blocks[BLOCKS] = {0};
    size_t sizes[BLOCKS] = {0};
    bool is_sound = true;
    for (int turn = 0; turn < 300; turn++) {
        size_t i = random_below(seed, BLOCKS);
        size_t bytes = 1 + random_below(seed, (size_t)2 << random_below(seed, 24));
        if (blocks[i] && random_below(seed, 2)) {
            char *resized = realloc(blocks[i], bytes);
            if (!resized)
                abort();
            blocks[i] = resized;
            is_sound &= is_all(blocks[i], bytes < sizes[i] ? bytes : sizes[i], (char)(i + 1));
        } else {
            free(blocks[i]);
            blocks[i] = spill_allocate(bytes);
            is_sound &= is_all(blocks[i], bytes, 0);
        }
        is_sound &= spill_owns(blocks[i]);
        memset(blocks[i], (int)i + 1, sizes[i] = bytes);
    }
    for (size_t i = 0; i < BLOCKS; i++)
        free(blocks[i]);
    return is_sound ? NULL : seed;
}

TEST(blocks_begin_zeroed_and_keep_their_contents)
{
    void *probe = spill_allocate(1);
    if (!probe && errno == SPILL_IN_MEMORY)
        skip();
    assert_non_null(probe);
    free(probe);
    pthread_t threads[THREADS];
    uint64_t seeds[THREADS] = {1, 2, 3};
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, churn, &seeds[i]), 0);
    for (int i = 0; i < THREADS; i++) {
        void *fault = NULL;
        pthread_join(threads[i], &fault);
        assert_null(fault);
    }
}

static int by_key(const void *left, const void *right)
{
    return (int)(((const struct keyed *)left)->key - ((const struct keyed *)right)->key);
}

TEST(both_sorts_are_stable_at_every_length)
{
    uint64_t seed = 1;
    for (uint32_t count = 0; count < 600; count++) {
        struct keyed *items = allocate_array(count, sizeof *items);
        size_t spread = 1 + random_below(&seed, 100), slope = random_below(&seed, 2);
        for (uint32_t i = 0; i < count; i++)
            items[i] = (struct keyed){(int64_t)(slope * i + random_below(&seed, spread)), 0, i};
        if (random_below(&seed, 2))
            order_sort(items, count);
        else
            sort_array(items, count, sizeof *items, by_key);
        for (uint32_t i = 1; i < count; i++)
            assert_true(items[i - 1].key < items[i].key ||
                        (items[i - 1].key == items[i].key && items[i - 1].index < items[i].index));
        free(items);
    }
}

static void put(const char *root, const char *name, const char *text)
{
    char *path = format_text("%s/%s", root, name);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, S_IRWXU);
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
    free(path);
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *where)
{
    (void)status;
    (void)kind;
    (void)where;
    return remove(path);
}

TEST(the_tightest_group_counts_less_what_it_cannot_take_back)
{
    char root[] = "groups-XXXXXX";
    assert_non_null(mkdtemp(root));
    char *membership = format_text("%s/own", root);
    put(root, "own", "0::/job/step\n");
    put(root, "job/step/memory.max", "max\n");
    assert_true(allowance_of_groups(membership, root) == SIZE_MAX);
    put(root, "job/memory.max", "9000\n");
    put(root, "job/memory.stat", "inactive_anon 7\nanon 1000\nfile 5000\n");
    assert_int_equal(allowance_of_groups(membership, root), 8000);
    put(root, "job/step/memory.high", "6000\n");
    assert_int_equal(allowance_of_groups(membership, root), 6000);

    /* The first version, in a container that sees its own group as the root. */
    put(root, "own", "5:cpu:/other\n4:memory:/docker/1f\n0::/\n");
    put(root, "memory/memory.limit_in_bytes", "4000\n");
    put(root, "memory/memory.stat", "rss 1\ntotal_rss 500\n");
    assert_int_equal(allowance_of_groups(membership, root), 3500);
    free(membership);
    nftw(root, remove_one, 8, FTW_DEPTH);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_begin_zeroed_and_keep_their_contents),
        cmocka_unit_test(both_sorts_are_stable_at_every_length),
        cmocka_unit_test(the_tightest_group_counts_less_what_it_cannot_take_back)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
