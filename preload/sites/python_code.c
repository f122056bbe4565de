#include "preload/sites/python_code.h"

#include "preload/base/hash.h"
#include "preload/base/utf8.h"
#include "preload/sites/interpreter.h"
#include "preload/sites/workspace.h"

struct span {
    uintptr_t start, end;
};

static bool has_type_flag(enum whose whose, uintptr_t object, uintptr_t flag)
{
    return word_at(whose, word_at(whose, object + OBJECT_TYPE) + TYPE_FLAGS) & flag;
}

static unsigned text_width(enum whose whose, uintptr_t text)
{
    return byte_at(whose, text + TEXT_STATE) >> TEXT_WIDTH_SHIFT & 7;
}

static inline struct span text_span(enum whose whose, uintptr_t text)
{
    uint8_t state = byte_at(whose, text + TEXT_STATE);
    uintptr_t start = text + interpreter.layout.text_size;
    if (!(state & TEXT_IS_COMPACT))
        start = word_at(whose, start);
    else if (state & TEXT_IS_ASCII)
        start = text + interpreter.layout.ascii_size;
    return (struct span){start,
                         start + word_at(whose, text + OBJECT_SIZE) * text_width(whose, text)};
}

static inline struct span line_table(enum whose whose, uintptr_t code)
{
    uintptr_t table = word_at(whose, code + interpreter.layout.code_lines);
    uintptr_t size = word_at(whose, table + OBJECT_SIZE);
    uintptr_t start = table + BYTES_DATA;
    return (struct span){start, start + (size <= MAX_LINE_TABLE_BYTES ? size : 0)};
}

/* Python holds a file name's stray bytes as the surrogates from U+DC80, and they become bytes
 * again. */
static char *put_utf8(char *end, uint32_t character)
{
    if (character < 0xdc80 || character > 0xdcff)
        return utf8_append(end, character);
    *end = (char)character;
    return end + 1;
}

bool python_read_text(enum whose whose, uintptr_t text, char *to, size_t room)
{
    unsigned width = has_type_flag(whose, text, TYPE_IS_TEXT) ? text_width(whose, text) : 0;
    if (width != 1 && width != 2 && width != 4)
        return false;
    struct span span = text_span(whose, text);
    char *end = to;
    for (; span.start < span.end && end + sizeof "\U0010ffff" <= to + room; span.start += width)
        end = put_utf8(end, width == 1   ? byte_at(whose, span.start)
                            : width == 2 ? short_at(whose, span.start)
                                         : (uint32_t)int_at(whose, span.start));
    *end = '\0';
    return true;
}

bool code_read_names(enum whose whose, uintptr_t code)
{
    const struct python_layout *layout = &interpreter.layout;
    uintptr_t type = word_at(whose, code + OBJECT_TYPE);
    return word_at(whose, type + TYPE_BASIC_SIZE) == layout->code_size &&
           has_type_flag(whose, word_at(whose, code + layout->code_lines), TYPE_IS_BYTES) &&
           python_read_text(whose, word_at(whose, code + layout->code_file), workspace->path,
                            sizeof workspace->path) &&
           python_read_text(whose, word_at(whose, code + layout->code_name), workspace->function,
                            sizeof workspace->function) &&
           *workspace->path;
}

/* One entry of a line table. */
struct line_step {
    unsigned code_bytes;
    int32_t lines;
};

/* Six bits to a byte, lowest first, and the lowest of all is the sign. */
static int32_t signed_number(enum whose whose, const struct span *table)
{
    uint32_t number = 0;
    for (unsigned i = 0; i < 5 && table->start + i < table->end; i++) {
        uint8_t byte = byte_at(whose, table->start + i);
        number |= (byte & 63U) << 6 * i;
        if (!(byte & 64))
            break;
    }
    return number & 1 ? -(int32_t)(number >> 1) : (int32_t)(number >> 1);
}

/* From 3.11: see InternalDocs/code_objects.md in CPython. Only an entry's first byte has bit 7. */
static struct line_step next_location(enum whose whose, struct span *table)
{
    enum {
        SAME_LINE = 10, /* and the next two forms are one and two lines on */
        NO_COLUMNS = 13,
        LONG_FORM = 14
    };
    uint8_t first = byte_at(whose, table->start++);
    int form = first >> 3 & 15;
    struct line_step step = {.code_bytes = 2 * ((first & 7U) + 1)};
    if (form == NO_COLUMNS || form == LONG_FORM)
        step.lines = signed_number(whose, table);
    else if (form > SAME_LINE && form < NO_COLUMNS)
        step.lines = form - SAME_LINE;
    while (table->start < table->end && !(byte_at(whose, table->start) & 0x80))
        table->start++;
    return step;
}

/* Before that: see Objects/lnotab_notes.txt. In 3.10, -128 marks code that has no line. */
static struct line_step next_pair(enum whose whose, struct span *table)
{
    struct line_step step = {byte_at(whose, table->start), byte_at(whose, table->start + 1)};
    table->start += 2;
    if (step.lines > INT8_MAX)
        step.lines -= 256;
    if (step.lines == INT8_MIN && interpreter.layout.minor == 10)
        step.lines = 0;
    return step;
}

/* Follows the table up to `offset`. */
static int32_t follow_lines(enum whose whose, uintptr_t code, uintptr_t offset, int32_t *highest)
{
    int minor = interpreter.layout.minor;
    int64_t line = int_at(whose, code + interpreter.layout.code_first_line);
    uintptr_t reached = 0;
    for (struct span table = line_table(whose, code);
         table.start < table.end && reached <= offset;) {
        struct line_step step =
            minor >= 11 ? next_location(whose, &table) : next_pair(whose, &table);
        reached += step.code_bytes;
        /* In 3.9 an entry's lines apply to the code after it. */
        if (minor > 9 || reached <= offset)
            line += step.lines;
        if (line > *highest)
            *highest = (int32_t)line;
    }
    return line > 0 && line <= INT32_MAX ? (int32_t)line : 0;
}

int32_t code_line(enum whose whose, uintptr_t code, uintptr_t offset)
{
    return follow_lines(whose, code, offset, &(int32_t){0});
}

int32_t code_last_line(enum whose whose, uintptr_t code)
{
    int32_t highest = 0;
    follow_lines(whose, code, UINTPTR_MAX, &highest);
    return highest;
}

static inline uint64_t hash_ends(enum whose whose, struct span span, uint64_t hash)
{
    uintptr_t size = span.end - span.start;
    uint64_t front = hash_word(hash, size);
    uint64_t back = 0;
    for (uintptr_t i = 0; size < sizeof back && i < size; i++)
        back = back << 8 | byte_at(whose, span.start + i);
    for (uintptr_t i = 0; size >= sizeof back && 2 * i < size && i < FINGERPRINT_END_BYTES;
         i += sizeof back) {
        front = hash_word(front, word_at(whose, span.start + i));
        back = hash_word(back, word_at(whose, span.end - sizeof back - i));
    }
    return hash_word(front, back);
}

static inline uint64_t fingerprint(enum whose whose, uintptr_t code, uint64_t hash)
{
    uintptr_t file = word_at(whose, code + interpreter.layout.code_file);
    return hash_word(hash_ends(whose, text_span(whose, file), hash),
                     hash_ends(whose, line_table(whose, code), 0));
}

/* In two copies, so that the thread's own reads are plain loads. */
__attribute__((flatten)) uint64_t code_fingerprint(enum whose whose, uintptr_t code, uint64_t hash)
{
    return whose == OWN ? fingerprint(OWN, code, hash) : fingerprint(ANOTHERS, code, hash);
}
