#include "analysis/diff/numbers.h"

#include <stdio.h>

#define SMALLEST_P 0.001
/* Past this, a percentage is harder to read than a factor. */
#define LARGEST_PERCENTAGE_SHARE 9.995

struct figure number_in(enum unit unit, double value)
{
    value = fabs(value);
    int64_t whole = value < (double)INT64_MAX ? llround(value) : INT64_MAX;
    if (unit != UNIT_COUNT)
        return unit == UNIT_NS ? units_time(whole) : units_bytes(whole);
    if (value >= 1000 || is_same_number(value, (double)whole))
        return units_count(whole);
    struct figure figure;
    snprintf(figure.text, sizeof figure.text, value < 0.1 ? "%.2g" : "%.2f", value);
    return figure;
}

struct figure number_change(double share)
{
    struct figure figure = {"from 0"};
    if (share < LARGEST_PERCENTAGE_SHARE)
        snprintf(figure.text, sizeof figure.text, "%+.*f%%", fabs(share) < 0.9995, 100 * share);
    else if (!isinf(share))
        snprintf(figure.text, sizeof figure.text, share < 9999 ? "%.0fx" : "%.0ex", 1 + share);
    return figure;
}

struct figure number_interval(const struct estimate *estimate)
{
    struct figure figure = {""};
    if (estimate->high > estimate->low && !isinf(estimate->high))
        snprintf(figure.text, sizeof figure.text, "%.12s to %.12s",
                 number_change(estimate->low).text, number_change(estimate->high).text);
    return figure;
}

struct figure number_p(double p)
{
    struct figure figure = {""};
    if (!isnan(p))
        snprintf(figure.text, sizeof figure.text, "%s%.3f", p < SMALLEST_P ? "<" : "",
                 fmax(p, SMALLEST_P));
    return figure;
}
