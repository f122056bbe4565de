#include "analysis/input/csv/spreadsheets/number.h"

#include "analysis/support/containers.h"

#define DIGITS "0123456789"
#define GROUP_DIGITS 3
/* A number with a decimal mark or an exponent has been through a double, which may round these. */
#define FIRST_INEXACT_DOUBLE ((int64_t)1 << 53)
/* From here a spreadsheet's General format rounds to six digits, and drops their last zeros. */
#define FIRST_ROUNDED_BY_SPREADSHEETS INT64_C(100000000000)
#define ROUNDED_DIGITS 6
/* `1.2E+03` and `4e+06` are how round numbers are written. A Scientific format gives more. */
#define ROUND_NUMBER_DIGITS 2

static const char malformed[] = "is not a whole number";
static const char too_large[] = "is too large";

/* The digits before any exponent. */
struct mantissa {
    int64_t value;          /* without its last zeros */
    int64_t zeros, written; /* from the first digit that is not 0 */
    int64_t decimals;
    bool overflowed;
};

static bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, " \t");
}

static bool shift_left(int64_t *value, int64_t places)
{
    for (; *value && places > 0; places--)
        if (__builtin_mul_overflow(*value, 10, value))
            return false;
    return true;
}

static const char *take_digits(const char *text, struct mantissa *mantissa)
{
    for (; is_digit(*text) && !mantissa->overflowed; text++) {
        if (*text == '0' && !mantissa->written)
            continue;
        mantissa->written++;
        mantissa->zeros++;
        if (*text == '0')
            continue;
        mantissa->overflowed =
            !shift_left(&mantissa->value, mantissa->zeros) ||
            __builtin_add_overflow(mantissa->value, *text - '0', &mantissa->value);
        mantissa->zeros = 0;
    }
    return text + strspn(text, DIGITS);
}

/* The length of the mark of thousands that the text starts with, if a group follows it; or 0. */
static size_t group_mark_length(const char *text)
{
    static const char *const marks[] = {",", ".", " ", "'", "\u00A0", "\u202F", "\u2019"};
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        size_t length = strlen(marks[i]);
        if (strncmp(text, marks[i], length) == 0 && strspn(text + length, DIGITS) == GROUP_DIGITS)
            return length;
    }
    return 0;
}

static bool is_decimal_mark(char character)
{
    return character == '.' || character == ',';
}

static const char *take_whole_part(const char *text, struct mantissa *mantissa,
                                   struct number *number)
{
    const char *mark = take_digits(text, mantissa);
    size_t length = mark - text <= GROUP_DIGITS && *text != '0' ? group_mark_length(mark) : 0;
    if (!length || strpbrk(mark, "eE"))
        return mark;
    int groups = 0;
    for (text = mark; strncmp(text, mark, length) == 0 && group_mark_length(text); groups++)
        text = take_digits(text + length, mantissa);
    if (is_decimal_mark(*mark)) {
        number->group_mark = *mark;
        if (groups == 1 && !is_decimal_mark(*text))
            number->doubt = MAYBE_DECIMAL;
    }
    return text;
}

/* Leaves the text alone if it has none. */
static const char *take_exponent(const char *text, int64_t *exponent)
{
    if (*text != 'e' && *text != 'E')
        return text;
    const char *digits = text + 1 + (text[1] == '+' || text[1] == '-');
    size_t length = strspn(digits, DIGITS);
    if (!length || length > GROUP_DIGITS)
        return text;
    *exponent = strtol(text + 1, NULL, 10);
    return digits + length;
}

/* Judges a number whose exponent stands for digits that are not written. */
static const char *judge_unwritten(const struct mantissa *mantissa, struct number *number)
{
    bool is_round = mantissa->written <= ROUND_NUMBER_DIGITS;
    number->written_digits = (int)mantissa->written;
    if (is_round && number->value < FIRST_ROUNDED_NUMBER)
        return NULL;
    /* Only a format with a fixed number of digits ends in a zero that it could have left out. */
    bool is_fixed = !is_round && mantissa->zeros;
    int64_t first_rounded = is_round ? FIRST_ROUNDED_BY_SPREADSHEETS : FIRST_ROUNDED_NUMBER;
    if (is_fixed || (mantissa->written <= ROUNDED_DIGITS && number->value >= first_rounded))
        return doubt_fault(MAYBE_ROUNDED);
    number->doubt = MAYBE_ROUNDED;
    return NULL;
}

bool is_listed_marker(const char *text)
{
    static const char *const markers[] = {"NA",  "nan",  "NaN",  "<NA>", "N/A",
                                          "n/a", "None", "NULL", "null", "\\N"};
    for (size_t i = 0; i < COUNT_OF(markers); i++)
        if (strcmp(text, markers[i]) == 0)
            return true;
    return false;
}

const char *number_parse(const char *text, struct number *number)
{
    *number = (struct number){.value = UNMEASURED};
    text = skip_spaces(text);
    if (!*text || is_missing_marker(text))
        return NULL;
    if (!is_digit(*text))
        return text[0] == '-' && is_digit(text[1]) ? "is negative" : malformed;

    struct mantissa mantissa = {0};
    const char *whole_end = text = take_whole_part(text, &mantissa, number);
    if (is_decimal_mark(*text) && *text != number->group_mark && is_digit(text[1])) {
        number->decimal_mark = *text;
        text = take_digits(text + 1, &mantissa);
        mantissa.decimals = text - whole_end - 1;
    }
    int64_t exponent = 0;
    text = take_exponent(text, &exponent);
    bool was_double = text != whole_end;
    if (*skip_spaces(text))
        return malformed;

    int64_t unwritten = exponent - mantissa.decimals;
    if (mantissa.overflowed)
        return unwritten < 0 ? malformed : too_large;
    if (mantissa.value && unwritten + mantissa.zeros < 0)
        return malformed;
    number->value = mantissa.value;
    if (!shift_left(&number->value, unwritten + mantissa.zeros))
        return too_large;
    if (was_double && number->value >= FIRST_INEXACT_DOUBLE)
        return doubt_fault(MAYBE_ROUNDED);
    return unwritten > 0 ? judge_unwritten(&mantissa, number) : NULL;
}

const char *doubt_fault(enum doubt doubt)
{
    if (doubt == MAYBE_DECIMAL)
        return "is ambiguous, as its mark may be for thousands or for decimals; save the numbers "
               "as plain digits";
    return "may have been rounded; use the original trace, or save it again with every digit (in "
           "a spreadsheet, format the column as a number with no decimals)";
}

bool number_refuse(const char *text, const char *fault, const char *what, int64_t line,
                   struct problem *problem)
{
    return FAIL(problem, line, "%s \"%.40s\" %s", what, text, fault);
}

bool number_read(const char *text, int64_t *value, const char *what, int64_t line,
                 struct problem *problem)
{
    struct number number;
    const char *fault = number_parse(text, &number);
    if (!fault && number.doubt)
        fault = doubt_fault(number.doubt);
    *value = number.value;
    return !fault || number_refuse(text, fault, what, line, problem);
}
