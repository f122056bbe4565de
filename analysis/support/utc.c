#include "analysis/support/utc.h"

#include "analysis/support/measure.h"

#include <stdio.h>
#include <time.h>

static struct figure spell(int64_t unix_ns, bool as_date)
{
    struct figure figure = {""};
    struct tm fields;
    if (unix_ns != UNMEASURED && gmtime_r(&(time_t){unix_ns / SECOND}, &fields))
        strftime(figure.text, sizeof figure.text, as_date ? "%Y-%m-%d" : "%H:%M:%S", &fields);
    return figure;
}

struct figure utc_time(int64_t unix_ns)
{
    return spell(unix_ns, false);
}

struct figure utc_date(int64_t unix_ns)
{
    return spell(unix_ns, true);
}

struct figure utc_stamp(int64_t unix_ns)
{
    struct figure figure = {""};
    if (unix_ns != UNMEASURED)
        snprintf(figure.text, sizeof figure.text, "%.10sT%.8s.%06dZ", utc_date(unix_ns).text,
                 utc_time(unix_ns).text, (int)(unix_ns % SECOND / US));
    return figure;
}
