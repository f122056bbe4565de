/* The first free level is the one that a search of them all finds. */
#include "tests/unit.h"

#include "analysis/support/levels.h"

#define STRETCHES 2000

static uint64_t scrambled = 1;

static size_t random_below(size_t limit)
{
    scrambled = scrambled * UINT64_C(0x9E3779B97F4A7C15) + 1;
    return (size_t)(scrambled >> 33) % limit;
}

TEST(agrees_with_a_search_at_every_depth)
{
    for (size_t longest_ns = 1; longest_ns < 5000; longest_ns *= 4) {
        struct levels levels = {0};
        int64_t free_ns[STRETCHES + 2] = {0}, now_ns = 0;
        size_t used = 0;
        for (int i = 0; i < STRETCHES; i++) {
            now_ns += (int64_t)random_below(3);
            size_t lowest = random_below(2) ? 0 : random_below(used + 1), level = lowest;
            while (free_ns[level] > now_ns)
                level++;
            assert_int_equal(levels_first_free(&levels, lowest, now_ns), level);

            free_ns[level] = now_ns + (int64_t)random_below(longest_ns + 1);
            levels_occupy(&levels, level, free_ns[level]);
            used = level < used ? used : level + 1;
            assert_int_equal(levels.count, used);
        }
        levels_clear(&levels);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(agrees_with_a_search_at_every_depth)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
