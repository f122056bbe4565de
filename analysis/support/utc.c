#include "analysis/support/utc.h"

#include "analysis/support/measure.h"

#include <stdio.h>
#include <time.h>

static struct tm fields_of(int64_t unix_ns)
{
    struct tm fields = {0};
    gmtime_r(&(time_t){unix_ns / SECOND}, &fields);
    return fields;
}

struct figure utc_time(int64_t unix_ns)
{
    struct figure figure = {""};
    struct tm fields = fields_of(unix_ns);
    if (unix_ns != UNMEASURED)
        strftime(figure.text, sizeof figure.text, "%H:%M:%S", &fields);
    return figure;
}

struct figure utc_date(int64_t unix_ns)
{
    struct figure figure = {""};
    struct tm fields = fields_of(unix_ns);
    if (unix_ns != UNMEASURED)
        strftime(figure.text, sizeof figure.text, "%Y-%m-%d", &fields);
    return figure;
}

struct figure utc_stamp(int64_t unix_ns)
{
    struct figure figure = {""};
    if (unix_ns != UNMEASURED)
        snprintf(figure.text, sizeof figure.text, "%.10sT%.8s.%06dZ", utc_date(unix_ns).text,
                 utc_time(unix_ns).text, (int)(unix_ns % SECOND / US));
    return figure;
}
