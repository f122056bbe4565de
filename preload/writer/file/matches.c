#include "preload/writer/file/matches.h"

#include "preload/base/tuning.h"

#include <endian.h>
#include <string.h>

/* A digit costs under four bits and a match over twenty, so a shorter one would gain nothing. */
#define SHORTEST_MATCH 8
#define TABLE_BITS 12

static struct match matches[FILE_BUFFER_BYTES / SHORTEST_MATCH + 1];

static uint64_t word_at(const uint8_t *at)
{
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return le64toh(word);
}

static unsigned slot_of(uint64_t word)
{
    return (unsigned)(word * UINT64_C(0x9E3779B97F4A7C15) >> (64 - TABLE_BITS));
}

static size_t common_length(const uint8_t *here, const uint8_t *there, size_t most)
{
    size_t length = SHORTEST_MATCH;
    for (; length + sizeof(uint64_t) <= most; length += sizeof(uint64_t)) {
        uint64_t difference = word_at(here + length) ^ word_at(there + length);
        if (difference)
            return length + (size_t)__builtin_ctzll(difference) / 8;
    }
    return length;
}

/* What repeats is whole cells, so a match is sought only at a comma, or every few bytes of a long
 * cell. */
static size_t next_start(const uint8_t *text, size_t at)
{
    const uint64_t ones = UINT64_C(0x0101010101010101);
    uint64_t word = word_at(text + at + 1) ^ ones * ',';
    uint64_t commas = (word - ones) & ~word & ones << 7;
    return at + (commas ? 1 + (size_t)__builtin_ctzll(commas) / 8 : sizeof word);
}

/* Adds the match from `at` to `end`, after stretching it back as far as it goes. A kernel is often
 * recognized only by its symbol, which then swallows the scraps that were found for its name. */
static struct match *add_match(struct match *next, const uint8_t *text, size_t covered, size_t at,
                               size_t end, size_t distance)
{
    size_t earliest = end > distance + LONGEST_MATCH ? end - LONGEST_MATCH : distance;
    for (;;) {
        while (at > covered && at > earliest && text[at - 1] == text[at - 1 - distance])
            at--;
        size_t before = at == covered && next > matches ? next[-1].length : 0;
        if (!before || at < earliest + before ||
            memcmp(text + at - before, text + at - before - distance, before) != 0)
            break;
        at -= before;
        covered = at - (--next)->literals;
    }
    *next = (struct match){(uint32_t)(at - covered), (uint16_t)(end - at), (uint16_t)distance};
    return next + 1;
}

const struct match *matches_find(const uint8_t *text, size_t length)
{
    /* Only the low bits of each place, which are enough to give a distance. */
    static uint16_t latest[1 << TABLE_BITS];
    memset(latest, 0, sizeof latest);
    struct match *next = matches;
    size_t covered = 0;
    for (size_t at = 1; at + 2 * sizeof(uint64_t) <= length;) {
        uint64_t word = word_at(text + at);
        uint16_t *slot = &latest[slot_of(word)];
        size_t distance = (uint16_t)(at - *slot);
        *slot = (uint16_t)at;
        if (word_at(text + at - distance) != word || !distance || distance > FARTHEST_MATCH) {
            at = next_start(text, at);
            continue;
        }
        size_t most = length - at < LONGEST_MATCH ? length - at : LONGEST_MATCH;
        size_t end = at + common_length(text + at, text + at - distance, most);
        next = add_match(next, text, covered, at, end, distance);
        at = covered = end;
    }
    *next = (struct match){.literals = (uint32_t)(length - covered)};
    return matches;
}
