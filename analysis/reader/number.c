#include "analysis/reader/number.h"

#include <stddef.h>

/* A number with a decimal point has been through a double, which may round from here on. */
#define FIRST_INEXACT_DOUBLE ((int64_t)1 << 53)
/* Three zeros could as well be thousands: 1.000 is 1000 in much of the world. */
#define MAX_ZERO_DECIMALS 2

static bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

static const char *skip_spaces(const char *text)
{
    while (*text == ' ' || *text == '\t')
        text++;
    return text;
}

/* Gives NULL, or what is wrong with the text. */
static const char *parse(const char *text, int64_t *value)
{
    static const char malformed[] = "is not a whole number in plain digits";
    text = skip_spaces(text);
    if (!*text) {
        *value = UNMEASURED;
        return NULL;
    }
    if (!is_digit(*text))
        return text[0] == '-' && is_digit(text[1]) ? "is negative" : malformed;

    int64_t number = 0;
    for (; is_digit(*text); text++)
        if (__builtin_mul_overflow(number, 10, &number) ||
            __builtin_add_overflow(number, *text - '0', &number))
            return "is too large";
    if (text[0] == '.' && text[1] == '0') {
        text++;
        for (int zeros = 0; zeros < MAX_ZERO_DECIMALS && *text == '0'; zeros++)
            text++;
        if (number >= FIRST_INEXACT_DOUBLE)
            return "may have been rounded";
    }
    *value = number;
    return *skip_spaces(text) ? malformed : NULL;
}

bool number_read(const char *text, int64_t *value, const char *what, int64_t line,
                 struct problem *problem)
{
    /* Nearly every cell is empty, or plain digits that are too few to overflow. */
    uint64_t number = 0;
    size_t length = 0;
    for (; is_digit(text[length]); length++)
        number = number * 10 + (uint64_t)(text[length] - '0');
    if (!text[length] && length <= SAFE_DIGITS) {
        *value = length ? (int64_t)number : UNMEASURED;
        return true;
    }
    const char *fault = parse(text, value);
    return !fault || FAIL(problem, line, "%s \"%.40s\" %s", what, text, fault);
}
