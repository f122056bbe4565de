#include "analysis/support/units.h"

#include "analysis/support/containers.h"
#include "analysis/support/measure.h"

#include <inttypes.h>
#include <math.h>

static const struct figure unmeasured = {"-"};

struct figure units_count(int64_t count)
{
    if (count == UNMEASURED)
        return unmeasured;
    struct figure digits, figure = {""};
    int length = snprintf(digits.text, sizeof digits.text, "%" PRId64, count);
    char *end = figure.text;
    for (int i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            *end++ = ',';
        *end++ = digits.text[i];
    }
    return figure;
}

/* Three significant digits. The limits end in 5 because 999.5 would be printed as 1000. */
static struct figure scaled(int64_t value, double step, const char *const *units, size_t unit_count)
{
    if (value == UNMEASURED)
        return unmeasured;
    double number = (double)value;
    size_t unit = 0;
    for (; number >= 999.5 && unit + 1 < unit_count; unit++)
        number /= step;
    int decimals = unit == 0 || number >= 99.95 ? 0 : number >= 9.995 ? 1 : 2;
    struct figure figure;
    snprintf(figure.text, sizeof figure.text, "%.*f %s", decimals, number, units[unit]);
    return figure;
}

struct figure units_time(int64_t ns)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    return scaled(ns, 1000, units, COUNT_OF(units));
}

struct figure units_bytes(int64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    return scaled(bytes, 1024, units, COUNT_OF(units));
}

/* Never 0% of something, or 100% of less than all. */
struct figure units_share(int64_t part, int64_t whole)
{
    if (part == UNMEASURED || whole <= 0)
        return unmeasured;
    double percent = 100 * (double)part / (double)whole;
    if (part > 0 && percent < 0.5)
        return (struct figure){"under 1%"};
    if (part < whole && percent >= 99.5)
        return (struct figure){"over 99%"};
    struct figure figure;
    snprintf(figure.text, sizeof figure.text, "%.0f%%", percent);
    return figure;
}

struct figure units_per_mille(int64_t per_mille)
{
    if (per_mille == UNMEASURED)
        return unmeasured;
    struct figure figure;
    snprintf(figure.text, sizeof figure.text, "%.1f%%", (double)per_mille / 10);
    return figure;
}

struct figure units_rate(int64_t bytes, int64_t ns)
{
    static const char *const units[] = {"B/s", "kB/s", "MB/s", "GB/s", "TB/s"};
    if (bytes == UNMEASURED || ns <= 0)
        return unmeasured;
    return scaled(scale(bytes, SECOND, ns), 1000, units, COUNT_OF(units));
}

struct figure units_times(int64_t count)
{
    if (count == 1 || count == 2)
        return count == 1 ? (struct figure){"once"} : (struct figure){"twice"};
    struct figure figure;
    snprintf(figure.text, sizeof figure.text, "%.25s times", units_count(count).text);
    return figure;
}

struct figure units_real(double number)
{
    struct figure figure;
    /* Adding 0 turns -0 into 0. */
    snprintf(figure.text, sizeof figure.text,
             number == round(number) && fabs(number) < (double)INT64_MAX ? "%.0f" : "%.9g",
             number + 0.0);
    return figure;
}
