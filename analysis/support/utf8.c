#include "analysis/support/utf8.h"

#include "analysis/support/containers.h"

/* No earlier character is double-width. wcwidth would make the layout depend on the locale. */
#define FIRST_WIDE_CHARACTER 0x1100
#define LAST_CHARACTER 0x10FFFF

uint32_t utf8_next(const char **cursor)
{
    static const uint32_t smallest[] = {0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)(*cursor)++;
    if (bytes[0] < 0x80)
        return bytes[0];
    if (bytes[0] < 0xC0 || bytes[0] >= 0xF8)
        return UTF8_INVALID;

    unsigned following = bytes[0] >= 0xF0 ? 3 : bytes[0] >= 0xE0 ? 2 : 1;
    uint32_t character = bytes[0] & (0x3FU >> following);
    for (unsigned i = 1; i <= following; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
            return UTF8_INVALID;
        character = character << 6 | (bytes[i] & 0x3FU);
    }
    bool surrogate = character >= 0xD800 && character <= 0xDFFF;
    if (character < smallest[following] || character > LAST_CHARACTER || surrogate)
        return UTF8_INVALID;
    *cursor += following;
    return character;
}

bool utf8_is_valid(const char *text)
{
    while (*text)
        if (utf8_next(&text) == UTF8_INVALID)
            return false;
    return true;
}

bool utf8_is_control(uint32_t character)
{
    bool c0_or_c1 = character < 0x20 || (character >= 0x7F && character <= 0x9F);
    bool separator_or_direction = (character >= 0x2028 && character <= 0x202E) ||
                                  (character >= 0x2066 && character <= 0x2069);
    bool direction_mark = character == 0x061C || character == 0x200E || character == 0x200F;
    return c0_or_c1 || separator_or_direction || direction_mark;
}

char *utf8_printable(const char *text)
{
    /* The worst case is one byte that becomes \xNN. */
    char *printable = allocate_zeroed(4 * strlen(text) + 1);
    char *end = printable;
    while (*text) {
        const char *start = text;
        uint32_t character = utf8_next(&text);
        if (character == '\n')
            end = stpcpy(end, "\\n");
        else if (character == UTF8_INVALID || utf8_is_control(character))
            for (; start < text; start++)
                end += sprintf(end, "\\x%02x", (unsigned char)*start);
        else
            end = mempcpy(end, start, (size_t)(text - start));
    }
    return printable;
}

static size_t next_width(const char **cursor)
{
    return utf8_next(cursor) < FIRST_WIDE_CHARACTER ? 1 : 2;
}

size_t utf8_width(const char *text)
{
    size_t width = 0;
    while (*text)
        width += next_width(&text);
    return width;
}

size_t utf8_fit(const char *text, size_t columns)
{
    const char *end = text;
    size_t width = 0;
    for (const char *next = text; *next; end = next) {
        width += next_width(&next);
        if (width > columns)
            break;
    }
    return (size_t)(end - text);
}
