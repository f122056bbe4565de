#include "analysis/input/csv/plain.h"

#include "analysis/input/csv/values.h"

#include <limits.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a word's first byte is its lowest");

#define WORD_BYTES 8
#define EACH_BYTE(value) (UINT64_C(0x0101010101010101) * (value))
/* `NULL`, `None` and their like. */
#define LONGEST_MARKER 4

typedef signed char vector __attribute__((vector_size(PLAIN_OVERREAD_BYTES)));

static uint64_t word_at(const char *text)
{
    uint64_t word = 0;
    memcpy(&word, text, sizeof word);
    return word;
}

static unsigned first_set_byte(uint64_t word)
{
    return (unsigned)__builtin_ctzll(word) / CHAR_BIT;
}

/* The first quote, `stop`, control character or byte beyond ASCII. */
static inline char *find_stop(char *text, signed char stop)
{
    for (;; text += sizeof(vector)) {
        vector bytes;
        memcpy(&bytes, text, sizeof bytes);
        vector stops = (bytes == '"') | (bytes == stop) | (bytes < ' ');
        uint64_t halves[2];
        memcpy(halves, &stops, sizeof halves);
        if (halves[0] | halves[1])
            return text +
                   (halves[0] ? first_set_byte(halves[0]) : WORD_BYTES + first_set_byte(halves[1]));
    }
}

/* Of a word from whose bytes '0' has been taken by exclusive or. */
static inline unsigned count_digits(uint64_t digits)
{
    uint64_t others = ((digits + EACH_BYTE(0x80 - 10)) | digits) & EACH_BYTE(0x80);
    return others ? first_set_byte(others) : WORD_BYTES;
}

/* Joins neighbours into pairs, fours and then all eight. `count` is at least 1. */
static inline uint64_t join_digits(uint64_t digits, unsigned count)
{
    digits <<= CHAR_BIT * (WORD_BYTES - count);
    digits = (digits * (1 + (10 << 8)) >> 8) & UINT64_C(0x00FF00FF00FF00FF);
    digits = (digits * (1 + (100 << 16)) >> 16) & UINT64_C(0x0000FFFF0000FFFF);
    return digits * (1 + (UINT64_C(10000) << 32)) >> 32;
}

/* Takes up to 16 digits, and gives what follows them. */
static inline char *read_number(char *text, int64_t *value)
{
    static const uint32_t powers[WORD_BYTES + 1] = {1,      10,      100,      1000,     10000,
                                                    100000, 1000000, 10000000, 100000000};
    uint64_t digits = word_at(text) ^ EACH_BYTE('0');
    unsigned count = count_digits(digits);
    if (!count) {
        *value = UNMEASURED;
        return text;
    }
    uint64_t number = join_digits(digits, count);
    text += count;
    if (count == WORD_BYTES) {
        digits = word_at(text) ^ EACH_BYTE('0');
        count = count_digits(digits);
        number = count ? number * powers[count] + join_digits(digits, count) : number;
        text += count;
    }
    *value = (int64_t)number;
    return text;
}

struct cell {
    char *text, *end;
};

/* Gives what follows the cell; or NULL if its text might not stand for itself. */
static inline char *read_text(char *text, struct cell *cell)
{
    bool is_quoted = *text == '"';
    text += is_quoted;
    char *end = is_quoted ? find_stop(text, '"') : find_stop(text, ',');
    *cell = (struct cell){text, end};
    if (is_quoted && *end != '"')
        return NULL;
    if (end > text && (*text == ' ' || *text == '\'' || end[-1] == ' ' ||
                       (end - text <= LONGEST_MARKER && may_be_missing_marker(text))))
        return NULL;
    return end + is_quoted;
}

static enum trace_kind kind_of(struct cell cell)
{
    static const char names[KIND_COUNT][WORD_BYTES] = {TRACE_KINDS(TRACE_TEXT)};
    size_t length = (size_t)(cell.end - cell.text);
    if (length >= WORD_BYTES)
        return KIND_UNKNOWN;
    uint64_t word = word_at(cell.text) & ((UINT64_C(1) << CHAR_BIT * length) - 1);
    enum trace_kind kind = 0;
    while (kind < KIND_COUNT && word != word_at(names[kind]))
        kind++;
    return kind;
}

static inline int64_t *number_in(struct row *row, enum trace_column column)
{
#define NUMBER_CASE(id, field)                                                                     \
    case COLUMN_##id:                                                                              \
        return &row->field;
    switch (column) {
        NUMBER_COLUMNS(NUMBER_CASE)
    default:
        return NULL;
    }
#undef NUMBER_CASE
}

char *plain_read(char *text, struct row *row, int64_t largest[COLUMN_COUNT])
{
    struct cell cells[COLUMN_COUNT];
    /* Unrolled, each column has its own branches, which the processor then foresees. */
#pragma GCC unroll 32
    for (unsigned column = 0; column < COLUMN_COUNT; column++) {
        int64_t *number = number_in(row, column);
        text = number ? read_number(text, number) : read_text(text, &cells[column]);
        if (!text || *text++ != (column + 1 < COLUMN_COUNT ? ',' : '\n'))
            return NULL;
    }
    row->kind = kind_of(cells[COLUMN_KIND]);
    if (row->kind == KIND_UNKNOWN || row->kind == KIND_META || row->weight == 0 ||
        (row->api_ns != UNMEASURED && row->blocked_ns > row->api_ns))
        return NULL;

#pragma GCC unroll 32
    for (unsigned column = 0; column < COLUMN_COUNT; column++) {
        const int64_t *number = number_in(row, column);
        if (!number)
            *cells[column].end = '\0';
        else if (*number > largest[column])
            largest[column] = *number;
    }
    row->weight = most(row->weight, 1);
    row->kind_text = cells[COLUMN_KIND].text;
    row->api = cells[COLUMN_API].text;
    row->name = cells[COLUMN_NAME].text;
    row->symbol = cells[COLUMN_SYMBOL].text;
    row->grid = cells[COLUMN_GRID].text;
    row->block = cells[COLUMN_BLOCK].text;
    row->site = cells[COLUMN_SITE].text;
    row->detail = cells[COLUMN_DETAIL].text;
    row->tags = *cells[COLUMN_TAGS].text ? parse_tags(cells[COLUMN_TAGS].text) : 0;
    return text;
}
