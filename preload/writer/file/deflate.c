#include "preload/writer/file/deflate.h"

#include "preload/writer/file/huffman.h"
#include "preload/writer/file/matches.h"

#include <endian.h>
#include <string.h>

/* One alphabet has the bytes, the block's end and the matches' lengths. Another has their
 * distances, and a third spells the lengths of the codes of those two. */
#define END_OF_BLOCK 256
#define FIRST_LENGTH_SYMBOL 257
#define MAIN_SYMBOLS HUFFMAN_MOST_SYMBOLS
#define DISTANCE_SYMBOLS 30
#define BOTH_SYMBOLS (MAIN_SYMBOLS + DISTANCE_SYMBOLS)
#define SPELLING_SYMBOLS 19
#define SPELLING_MOST_BITS 7
#define FEW_ZEROS_SYMBOL 17  /* 3 to 10 */
#define MANY_ZEROS_SYMBOL 18 /* 11 to 138 */
#define LAST_DYNAMIC_BLOCK 5

struct output {
    uint8_t *next;
    uint64_t bits;
    unsigned count;
};

/* Up to 56 bits may be added between two spills. */
static inline void add_bits(struct output *out, uint64_t bits, unsigned count)
{
    out->bits |= bits << out->count;
    out->count += count;
}

static inline void spill(struct output *out)
{
    uint64_t bytes = htole64(out->bits);
    memcpy(out->next, &bytes, sizeof bytes);
    out->next += out->count / 8;
    out->bits >>= out->count & ~7U;
    out->count %= 8;
}

static inline void add_code(struct output *out, struct code code)
{
    add_bits(out, code.bits, code.length);
}

/* A symbol stands for a range of numbers, and the extra bits after it say which. */
struct ranged {
    unsigned symbol, extra, extra_count;
};

/* Ranges double in width after every so many symbols. */
static inline struct ranged range_of(unsigned number, unsigned log2_symbols)
{
    unsigned extra_count = 31 - (unsigned)__builtin_clz(number | 1U << log2_symbols) - log2_symbols;
    return (struct ranged){(extra_count << log2_symbols) + (number >> extra_count),
                           number & ((1U << extra_count) - 1), extra_count};
}

static inline struct ranged length_of(const struct match *match)
{
    if (match->length == LONGEST_MATCH)
        return (struct ranged){.symbol = MAIN_SYMBOLS - 1};
    struct ranged length = range_of(match->length - 3U, 2);
    length.symbol += FIRST_LENGTH_SYMBOL;
    return length;
}

static inline struct ranged distance_of(const struct match *match)
{
    struct ranged distance = range_of(match->distance - 1U, 1);
    distance.symbol += MAIN_SYMBOLS;
    return distance;
}

static inline void add_ranged(struct output *out, const struct code *codes, struct ranged ranged)
{
    add_code(out, codes[ranged.symbol]);
    add_bits(out, ranged.extra, ranged.extra_count);
}

/* Returns how many extra bits there are. */
static size_t count_symbols(uint32_t counts[BOTH_SYMBOLS], const uint8_t *text,
                            const struct match *match)
{
    size_t extra_bits = 0;
    counts[END_OF_BLOCK] = 1;
    for (;; text += match++->length) {
        for (const uint8_t *end = text + match->literals; text < end; text++)
            counts[*text]++;
        if (!match->length)
            return extra_bits;
        struct ranged length = length_of(match), distance = distance_of(match);
        counts[length.symbol]++;
        counts[distance.symbol]++;
        extra_bits += length.extra_count + distance.extra_count;
    }
}

/* Spells the length of the code at `*symbol`, or a run of unused ones, and steps over that. */
static struct ranged spell_next(const struct code codes[BOTH_SYMBOLS], unsigned *symbol)
{
    unsigned zeros = 0;
    while (zeros < 138 && *symbol + zeros < BOTH_SYMBOLS && !codes[*symbol + zeros].length)
        zeros++;
    if (zeros < 3)
        return (struct ranged){.symbol = codes[(*symbol)++].length};
    *symbol += zeros;
    return zeros < 11 ? (struct ranged){FEW_ZEROS_SYMBOL, zeros - 3, 3}
                      : (struct ranged){MANY_ZEROS_SYMBOL, zeros - 11, 7};
}

static void write_codes(struct output *out, const struct code codes[BOTH_SYMBOLS])
{
    static const uint8_t order[SPELLING_SYMBOLS] = {16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
                                                    11, 4,  12, 3, 13, 2, 14, 1, 15};
    uint32_t counts[SPELLING_SYMBOLS] = {0};
    for (unsigned symbol = 0; symbol < BOTH_SYMBOLS;)
        counts[spell_next(codes, &symbol).symbol]++;
    struct code spelling[SPELLING_SYMBOLS];
    huffman_make(spelling, counts, SPELLING_SYMBOLS, SPELLING_MOST_BITS);

    add_bits(out, LAST_DYNAMIC_BLOCK, 3);
    add_bits(out, MAIN_SYMBOLS - FIRST_LENGTH_SYMBOL, 5);
    add_bits(out, DISTANCE_SYMBOLS - 1, 5);
    add_bits(out, SPELLING_SYMBOLS - 4, 4);
    for (unsigned i = 0; i < SPELLING_SYMBOLS; i++) {
        add_bits(out, spelling[order[i]].length, 3);
        spill(out);
    }
    for (unsigned symbol = 0; symbol < BOTH_SYMBOLS;) {
        add_ranged(out, spelling, spell_next(codes, &symbol));
        spill(out);
    }
}

/* `out` is a copy, so that it stays in registers. */
static void write_symbols(struct output out, const struct code codes[BOTH_SYMBOLS],
                          const uint8_t *text, const struct match *match)
{
    for (;; text += match++->length) {
        const uint8_t *end = text + match->literals;
        for (; end - text >= 3; text += 3) {
            add_code(&out, codes[text[0]]);
            add_code(&out, codes[text[1]]);
            add_code(&out, codes[text[2]]);
            spill(&out);
        }
        for (; text < end; text++)
            add_code(&out, codes[*text]);
        spill(&out);
        if (!match->length)
            break;
        add_ranged(&out, codes, length_of(match));
        add_ranged(&out, codes, distance_of(match));
        spill(&out);
    }
    add_code(&out, codes[END_OF_BLOCK]);
    spill(&out);
}

size_t deflate_rows(uint8_t *packed, const uint8_t *text, size_t length)
{
    const struct match *matches = matches_find(text, length);
    uint32_t counts[BOTH_SYMBOLS] = {0};
    size_t bits = count_symbols(counts, text, matches);
    struct code codes[BOTH_SYMBOLS];
    huffman_make(codes, counts, MAIN_SYMBOLS, HUFFMAN_MOST_BITS);
    huffman_make(codes + MAIN_SYMBOLS, counts + MAIN_SYMBOLS, DISTANCE_SYMBOLS, HUFFMAN_MOST_BITS);
    for (unsigned symbol = 0; symbol < BOTH_SYMBOLS; symbol++)
        bits += (size_t)counts[symbol] * codes[symbol].length;

    struct output out = {.next = packed};
    write_codes(&out, codes);
    size_t packed_length = (size_t)(out.next - packed) + (out.count + bits + 7) / 8;
    if (packed_length >= length)
        return 0;
    write_symbols(out, codes, text, matches);
    return packed_length;
}
