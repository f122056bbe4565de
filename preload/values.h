/* How the values of the window's and the size cap's settings are spelt, which `run` must agree
 * with. Nothing here depends on the locale. See docs/windows.md. */
#ifndef SYNCPROF_VALUES_H
#define SYNCPROF_VALUES_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define BAD_VALUE (-1)
/* Over 70 years, and still safe to add to a time. */
#define LARGEST_VALUE (INT64_MAX / 4)
/* Room for the longest command line, and for the rows that open and close a trace. */
#define SMALLEST_MAX_SIZE (128 << 10)
#define LONGEST_RANGE_PATTERN 160

#define TIME_SPELLING "a time with its unit, such as 30s, 1.5min or 200ms"
#define SIZE_SPELLING "a size from 128K up, such as 500M or 2G"
#define TRIGGER_SPELLING "profiler, range:NAME, or signal: and USR1, USR2, URG, WINCH or RTMIN+N"

struct value_unit {
    const char *name;
    int64_t size;
};

/* A decimal number, then one of `units`, which end with a NULL name. */
static inline int64_t value_in_units(const char *text, const struct value_unit *units)
{
    double number = 0, scale = 1;
    bool has_digit = false, has_point = false;
    for (; (*text >= '0' && *text <= '9') || (*text == '.' && !has_point); text++) {
        if (*text == '.') {
            has_point = true;
            continue;
        }
        has_digit = true;
        number = number * 10 + (*text - '0');
        scale *= has_point ? 10 : 1;
    }
    for (; has_digit && units->name; units++) {
        double value = number / scale * (double)units->size + 0.5;
        if (strcmp(text + (*text == ' '), units->name) == 0 || (number == 0 && !*text))
            return value < (double)LARGEST_VALUE ? (int64_t)value : LARGEST_VALUE;
    }
    return BAD_VALUE;
}

static inline int64_t value_of_time_ns(const char *text)
{
    static const struct value_unit units[] = {{"ns", 1},
                                              {"us", 1000},
                                              {"ms", 1000000},
                                              {"s", 1000000000},
                                              {"min", 60000000000},
                                              {"h", 3600000000000},
                                              {0}};
    return value_in_units(text, units);
}

/* As coreutils has them: K and KiB are 1024, and KB is 1000. A size of 0 is no cap. */
static inline int64_t value_of_size(const char *text)
{
    static const struct value_unit units[] = {{"", 1},
                                              {"K", 1 << 10},
                                              {"M", 1 << 20},
                                              {"G", 1 << 30},
                                              {"KiB", 1 << 10},
                                              {"MiB", 1 << 20},
                                              {"GiB", 1 << 30},
                                              {"KB", 1000},
                                              {"MB", 1000000},
                                              {"GB", 1000000000},
                                              {0}};
    int64_t bytes = value_in_units(text, units);
    return bytes && bytes < SMALLEST_MAX_SIZE ? BAD_VALUE : bytes;
}

/* Only signals that mean nothing else, so that taking one cannot hide a crash or a shutdown. */
static inline int value_of_signal(const char *name)
{
    static const struct value_unit signals[] = {
        {"USR1", SIGUSR1}, {"USR2", SIGUSR2}, {"URG", SIGURG}, {"WINCH", SIGWINCH}};
    name += strncmp(name, "SIG", 3) == 0 ? 3 : 0;
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++) {
        if (strcmp(name, signals[i].name) == 0)
            return (int)signals[i].size;
    }
    if (strcmp(name, "RTMIN") == 0)
        return SIGRTMIN;
    if (strncmp(name, "RTMIN+", 6) != 0 || strchr(name, '.'))
        return BAD_VALUE;
    int64_t offset = value_in_units(name + 6, (const struct value_unit[]){{"", 1}, {0}});
    return offset >= 0 && offset <= SIGRTMAX - SIGRTMIN ? SIGRTMIN + (int)offset : BAD_VALUE;
}

/* What opens and closes the recording window. */
struct trigger {
    enum trigger_kind {
        TRIGGER_NONE,
        TRIGGER_PROFILER,
        TRIGGER_RANGE,
        TRIGGER_SIGNAL
    } kind;
    const char *name; /* of the range or signal: the text after the colon */
    int signal;
};

/* TRIGGER_NONE if it is none of them. */
static inline struct trigger value_of_trigger(const char *text)
{
    if (strcmp(text, "profiler") == 0)
        return (struct trigger){TRIGGER_PROFILER, "", 0};
    if (strncmp(text, "range:", 6) == 0 && text[6] && strlen(text + 6) <= LONGEST_RANGE_PATTERN)
        return (struct trigger){TRIGGER_RANGE, text + 6, 0};
    int number = strncmp(text, "signal:", 7) == 0 ? value_of_signal(text + 7) : BAD_VALUE;
    if (number != BAD_VALUE)
        return (struct trigger){TRIGGER_SIGNAL, text + 7, number};
    return (struct trigger){TRIGGER_NONE, "", 0};
}

#endif
