/* When the reader starts threads, and that its quick way with a row agrees with its careful one. */
#include "analysis/input/csv/cells.h"
#include "analysis/input/csv/plain.h"
#include "analysis/input/csv/values.h"
#include "analysis/input/rows.h"
#include "analysis/support/containers.h"
#include "analysis/support/threads.h"
#include "analysis/support/utf8.h"

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#define LONG_ROWS 40000
#define LINE_BYTES 1024

static int started, joined;
static bool is_refused;

int real_create(pthread_t *, const pthread_attr_t *, void *(*)(void *),
                void *) __asm__("__real_pthread_create");
int counted_create(pthread_t *id, const pthread_attr_t *attributes, void *(*run)(void *),
                   void *argument) __asm__("__wrap_pthread_create");
int real_join(pthread_t, void **) __asm__("__real_pthread_join");
int counted_join(pthread_t id, void **result) __asm__("__wrap_pthread_join");

__attribute__((used)) int counted_create(pthread_t *id, const pthread_attr_t *attributes,
                                         void *(*run)(void *), void *argument)
{
    started += !is_refused;
    return is_refused ? EAGAIN : real_create(id, attributes, run, argument);
}

__attribute__((used)) int counted_join(pthread_t id, void **result)
{
    joined++;
    return real_join(id, result);
}

struct reading {
    int64_t rows, last_row;
    enum row_answer last_answer;
};

static enum row_answer take(void *context, const struct row *row, struct problem *problem)
{
    (void)problem;
    struct reading *reading = context;
    assert_int_equal(row->id, ++reading->rows);
    assert_int_equal(row->line, row->id + 1);
    return row->id == reading->last_row ? reading->last_answer : ROW_TAKEN;
}

/* Gives how many threads it started. */
static int read_trace(int rows, struct reading reading)
{
    int file = memfd_create("trace", 0);
    FILE *out = fdopen(file, "w");
    for (unsigned column = 0; column < COLUMN_COUNT; column++)
        fprintf(out, "%s%c", column_names[column], column + 1 < COLUMN_COUNT ? ',' : '\n');
    for (int id = 1; id <= rows; id++)
        fprintf(out, "%d,kernel,cuLaunchKernel,scale,,,,,,%d,5,,,,,,,,,,,,,\n", id, 10 * id);
    assert_int_equal(fflush(out), 0);
    char *path = format_text("/proc/self/fd/%d", file);
    started = joined = 0;
    bool is_read = rows_read(path, take, &reading, NULL, &(struct problem){0});
    assert_int_equal(is_read, reading.last_answer != ROW_REFUSED);
    assert_int_equal(reading.rows, reading.last_row ? reading.last_row : rows);
    assert_int_equal(joined, started);
    free(path);
    fclose(out);
    return started;
}

static void a_short_read_starts_no_thread(void **state)
{
    (void)state;
    assert_int_equal(read_trace(LONG_ROWS / 4, (struct reading){0}), 0);
    assert_int_equal(read_trace(LONG_ROWS, (struct reading){0, 50, ROW_IS_LAST_WANTED}), 0);
}

static void no_thread_outlives_a_read(void **state)
{
    (void)state;
    if (!threads_spare())
        skip();
    assert_true(read_trace(LONG_ROWS, (struct reading){0}) > 0);
    assert_true(read_trace(LONG_ROWS, (struct reading){0, 9000, ROW_IS_LAST_WANTED}) > 0);
    assert_true(read_trace(LONG_ROWS, (struct reading){0, 9000, ROW_REFUSED}) > 0);
}

static void count_task(void *context, size_t index)
{
    ((int *)context)[index]++;
}

static void all_is_done_without_threads(void **state)
{
    (void)state;
    size_t spare = threads_spare();
    is_refused = true;
    read_trace(LONG_ROWS, (struct reading){0});
    int counts[3] = {0};
    threads_share(COUNT_OF(counts), count_task, counts);
    is_refused = false;
    assert_memory_equal(counts, ((int[]){1, 1, 1}), sizeof counts);
    assert_int_equal(threads_spare(), spare);
}

static size_t below(size_t limit)
{
    static uint64_t state = 1;
    state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (size_t)(state >> 33) % limit;
}

static void draw_line(char *line)
{
    static const char *const usual[COLUMN_COUNT] = {[COLUMN_API] = "cuLaunchKernel",
                                                    [COLUMN_NAME] =
                                                        "\"scale<float, 4> of any size\"",
                                                    [COLUMN_SYMBOL] = "k1",
                                                    [COLUMN_GRID] = "1x1x1",
                                                    [COLUMN_BLOCK] = "",
                                                    [COLUMN_SITE] = "net.py:4",
                                                    [COLUMN_TAGS] = "first|concurrent",
                                                    [COLUMN_DETAIL] = "registers=32 context=7"};
    static const char *const odd[] = {
        "",     "0",   "007",  " 1",     "1 ",      "-1",         "1.0",     "1e3",    "\"1\"",
        "NA",   "nan", "None", "<NA>",   "\\N",     "nvjet",      "'=a",     " a",     "a ",
        "a\tb", "a\r", "\"",   "\"\"",   "a\"b\"",  "\"a\"\"b\"", "\" a \"", "\"a\" ", "\"a\"b",
        "a,b",  "é",   "\xFF", "Kernel", "kernels", "\"sync\"",   "Poll| x", "1:",     "/1"};
    for (unsigned column = 0; column < COLUMN_COUNT; column++) {
        if (!below(COLUMN_COUNT))
            line = stpcpy(line, odd[below(COUNT_OF(odd))]);
        else if (column == COLUMN_KIND || usual[column])
            line = stpcpy(line, usual[column] ? usual[column] : kind_names[below(KIND_COUNT)]);
        else
            for (size_t digits = below(below(8) ? 13 : 21); digits; digits--)
                *line++ = (char)('0' + below(10));
        *line++ = column + 1 < COLUMN_COUNT ? ',' : '\n';
    }
}

static void assert_same_rows(const struct row *quick, const struct row *careful)
{
#define SAME_NUMBER(id, field) assert_int_equal(quick->field, careful->field);
    NUMBER_COLUMNS(SAME_NUMBER)
    assert_int_equal(quick->kind, careful->kind);
    assert_int_equal(quick->tags, careful->tags);
    assert_string_equal(quick->kind_text, careful->kind_text);
    assert_string_equal(quick->api, careful->api);
    assert_string_equal(quick->name, careful->name);
    assert_string_equal(quick->symbol, careful->symbol);
    assert_string_equal(quick->grid, careful->grid);
    assert_string_equal(quick->block, careful->block);
    assert_string_equal(quick->site, careful->site);
    assert_string_equal(quick->detail, careful->detail);
}

static void a_plain_row_is_read_as_any_other(void **state)
{
    (void)state;
    static const int64_t none[COLUMN_COUNT];
    struct cells cells;
    cells_init(&cells, ',');
    int plain = 0, lines = 100000;
    for (int i = 0; i < lines; i++) {
        char line[LINE_BYTES] = "", copy[LINE_BYTES];
        draw_line(line);
        size_t length = strlen(memcpy(copy, line, sizeof line));
        struct row quick, careful;
        int64_t largest[COLUMN_COUNT] = {0};
        const char *next = plain_read(line, &quick, largest);
        if (!next) {
            assert_string_equal(line, copy);
            assert_memory_equal(largest, none, sizeof none);
            continue;
        }
        plain++;
        assert_ptr_equal(next, line + length);
        copy[length - 1] = '\0';
        struct notation notation = {0};
        struct problem problem;
        assert_true(utf8_is_valid(copy));
        assert_true(cells_split(&cells, copy, 1, &problem));
        assert_int_equal(cells.count, COLUMN_COUNT);
        assert_true(row_parse(&careful, (const char *const *)cells.text, &notation, 1, &problem));
        assert_same_rows(&quick, &careful);
        for (unsigned column = 0; column < COLUMN_COUNT; column++)
            assert_int_equal(largest[column], notation.columns[column].largest);
    }
    assert_in_range(plain, lines / 10, lines / 2);
    cells_release(&cells);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_short_read_starts_no_thread),
        cmocka_unit_test(no_thread_outlives_a_read),
        cmocka_unit_test(all_is_done_without_threads),
        cmocka_unit_test(a_plain_row_is_read_as_any_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
