#include "analysis/input/csv/spreadsheets/notation.h"

static struct notation_mark *mark_of(struct notation *notation, char mark)
{
    return mark == '.' ? &notation->point : &notation->comma;
}

static bool uphold(const struct problem *doubt, struct problem *problem)
{
    *problem = *doubt;
    return false;
}

/* A column that was rounded to so many digits has no exact number with more. No format rounds to
 * one digit, which is how R writes 4,000,000. */
static int64_t needed_beside(const struct number *number)
{
    int64_t needed = number->written_digits > 1;
    for (int i = 0; i < number->written_digits; i++)
        needed *= 10;
    return needed;
}

bool notation_read(struct notation *notation, enum trace_column column, const char *text,
                   int64_t *value, const char *what, int64_t line, struct problem *problem)
{
    struct number number;
    const char *fault = number_parse(text, &number);
    if (fault)
        return number_refuse(text, fault, what, line, problem);
    *value = number.value;

    struct notation_column *own = &notation->columns[column];
    if (number.doubt == MAYBE_ROUNDED) {
        if (needed_beside(&number) > own->needed) {
            own->needed = needed_beside(&number);
            number_refuse(text, doubt_fault(MAYBE_ROUNDED), what, line, &own->doubt);
        }
        if (number.value >= FIRST_ROUNDED_NUMBER && !notation->large_doubt.line)
            number_refuse(text, doubt_fault(MAYBE_ROUNDED), what, line, &notation->large_doubt);
    } else if (!number.written_digits) {
        own->largest = most(own->largest, number.value);
    }

    if (number.decimal_mark)
        mark_of(notation, number.decimal_mark)->is_decimal = true;
    struct notation_mark *group = mark_of(notation, number.group_mark);
    if (number.doubt == MAYBE_DECIMAL && !group->doubt.line)
        number_refuse(text, doubt_fault(MAYBE_DECIMAL), what, line, &group->doubt);
    group->groups |= number.group_mark && number.doubt != MAYBE_DECIMAL;

    /* Reading on would only turn up faults that the wrong guess has made. */
    if (notation->point.is_decimal && notation->point.doubt.line)
        return uphold(&notation->point.doubt, problem);
    if (notation->comma.is_decimal && notation->comma.doubt.line)
        return uphold(&notation->comma.doubt, problem);
    return true;
}

bool notation_settle(const struct notation *notation, struct problem *problem)
{
    if (notation->point.doubt.line && !notation->point.groups)
        return uphold(&notation->point.doubt, problem);
    if (notation->comma.doubt.line && !notation->comma.groups)
        return uphold(&notation->comma.doubt, problem);

    int64_t largest = 0;
    for (size_t column = 0; column < COLUMN_COUNT; column++)
        largest = most(largest, notation->columns[column].largest);
    if (notation->large_doubt.line && largest < FIRST_ROUNDED_NUMBER)
        return uphold(&notation->large_doubt, problem);
    for (size_t column = 0; column < COLUMN_COUNT; column++) {
        const struct notation_column *own = &notation->columns[column];
        /* Meta rows have too few numbers to speak for each other. */
        if ((column == COLUMN_DETAIL ? largest : own->largest) < own->needed)
            return uphold(&own->doubt, problem);
    }
    return true;
}
