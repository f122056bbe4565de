/* No item of a slab is ever lost, or held by two threads. */
#include "tests/unit.h"

#include "preload/base/slab.h"

#include <pthread.h>

#define ITEMS 5
#define THREADS 8
#define TURNS 200000

struct item {
    struct slab_item item;
    atomic_int holders;
};

static struct slab shared;
static struct slab_stack passed_on;
static atomic_int clashes;

static int count_remaining(struct slab *slab)
{
    int count = 0;
    while (slab_take(slab))
        count++;
    return count;
}

TEST(the_last_given_back_is_taken_first_and_there_is_a_limit)
{
    struct slab slab = {0};
    assert_null(slab_take(&slab));
    slab_start(&slab, sizeof(struct item), ITEMS);
    void *first = slab_take(&slab);
    void *second = slab_take(&slab);
    slab_give_back(&slab, second);
    slab_give_back(&slab, first);
    assert_ptr_equal(slab_take(&slab), first);
    assert_ptr_equal(slab_take(&slab), second);
    assert_int_equal(count_remaining(&slab), ITEMS - 2);
}

static void *pass_items_around(void *unused)
{
    for (int turn = 0; turn < TURNS; turn++) {
        struct item *item = turn % 2 ? slab_take(&shared) : slab_pop(&shared, &passed_on);
        if (!item)
            continue;
        clashes += item->holders++;
        item->holders--;
        if (turn % 2)
            slab_push(&shared, &passed_on, item);
        else
            slab_give_back(&shared, item);
    }
    return unused;
}

TEST(threads_never_share_or_lose_an_item)
{
    slab_start(&shared, sizeof(struct item), ITEMS);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, pass_items_around, NULL), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (void *item; (item = slab_pop(&shared, &passed_on));)
        slab_give_back(&shared, item);
    assert_int_equal(clashes, 0);
    assert_int_equal(count_remaining(&shared), ITEMS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_last_given_back_is_taken_first_and_there_is_a_limit),
        cmocka_unit_test(threads_never_share_or_lose_an_item),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
