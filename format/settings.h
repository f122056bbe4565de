/* The variables that the command sets or checks and the library reads, and how their values are
 * spelt. Nothing here depends on the locale. See docs/reference/recording.md. */
#ifndef SYNCPROF_FORMAT_SETTINGS_H
#define SYNCPROF_FORMAT_SETTINGS_H

#include "format/keys.h"

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define LIBRARY_SONAME "libsyncprof.so"
#define NVTX_VARIABLE "NVTX_INJECTION64_PATH"
#define OUTPUT_VARIABLE "SYNCPROF_OUTPUT"
#define JOB_VARIABLE "SYNCPROF_JOB"
#define QUIET_VARIABLE "SYNCPROF_QUIET"
#define SITES_VARIABLE "SYNCPROF_SITES"
#define CLOCKS_VARIABLE "SYNCPROF_CLOCKS"
#define CONTEXT_VARIABLE "SYNCPROF_CONTEXT"
#define IDLE_VARIABLE "SYNCPROF_IDLE"

#define TRACE_DEFAULT_PATTERN "syncprof.%p.csv"
#define TRACE_AUTO_SAMPLE "auto"
#define TRACE_MAX_SAMPLE 1000000

#define BAD_VALUE (-1)
/* Over 70 years, and still safe to add to a time. */
#define LARGEST_VALUE (INT64_MAX / 4)
/* Room for the longest command line, and for the rows that open and close a trace. */
#define SMALLEST_MAX_SIZE (128 << 10)
/* Room for several parts, each with those rows. */
#define SMALLEST_KEEP (1 << 20)
/* The library looks at the clock only every 10 ms. */
#define SHORTEST_EVERY_NS 100000000
#define SHORTEST_BURST_NS 20000000
#define LONGEST_TRIGGER (sizeof "range:" - 1 + 160)

/* The variables in which a launcher describes a process. */
struct trace_launcher {
    const char *rank, *ranks;
    const char *marks[3]; /* alike in all its ranks, and apart from other jobs of the moment */
};

/* clang-format off */
/* Innermost first: torchrun may itself run under Slurm, and so may MPICH's proxies, one a host, with
 * PMIx's variables. */
#define TRACE_LAUNCHERS \
    {"RANK", "WORLD_SIZE", {"SLURM_JOB_ID", "TORCHELASTIC_RUN_ID", "MASTER_PORT"}}, \
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", {"PMIX_NAMESPACE"}}, \
    {"PMI_RANK", "PMI_SIZE", {"SLURM_JOB_ID"}}, \
    {"PMIX_RANK", "SLURM_STEP_NUM_TASKS", {"PMIX_NAMESPACE"}}, \
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", {"SLURM_JOB_ID", "SLURM_STEP_ID"}}
/* clang-format on */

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

static inline int64_t value_of_keep(const char *text)
{
    int64_t bytes = value_of_size(text);
    return bytes && bytes < SMALLEST_KEEP ? BAD_VALUE : bytes;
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
    if (strncmp(text, "range:", 6) == 0 && text[6])
        return (struct trigger){TRIGGER_RANGE, text + 6, 0};
    int number = strncmp(text, "signal:", 7) == 0 ? value_of_signal(text + 7) : BAD_VALUE;
    if (number != BAD_VALUE)
        return (struct trigger){TRIGGER_SIGNAL, text + 7, number};
    return (struct trigger){TRIGGER_NONE, "", 0};
}

/* BAD_VALUE unless it is only digits, and no more than `most`. `text` may be NULL. */
static inline long value_of_number(const char *text, long most)
{
    bool is_digits = text && *text && !text[strspn(text, "0123456789")];
    return is_digits && strtol(text, NULL, 10) <= most ? strtol(text, NULL, 10) : BAD_VALUE;
}

static inline int64_t value_of_switch(const char *text)
{
    return value_of_number(text, 1);
}

/* For `auto`, one more than any number can be. */
static inline int64_t value_of_sample(const char *text)
{
    bool is_auto = strcmp(text, TRACE_AUTO_SAMPLE) == 0;
    return is_auto ? TRACE_MAX_SAMPLE + 1 : value_of_number(text, TRACE_MAX_SAMPLE);
}

/* 1 for CUPTI's records, and 0 for events. */
static inline int64_t value_of_timing(const char *text)
{
    return strcmp(text, TIMING_CUPTI) == 0 ? 1 : strcmp(text, TIMING_EVENTS) == 0 ? 0 : BAD_VALUE;
}

static inline int64_t value_of_window(const char *text)
{
    return strlen(text) <= LONGEST_TRIGGER && value_of_trigger(text).kind ? 1 : BAD_VALUE;
}

/* Why bursts cannot go with the other settings, or NULL. */
static inline const char *why_no_bursts(int64_t every_ns, int64_t duration_ns, bool has_trigger)
{
    if (has_trigger)
        return "a window already says when to record";
    if (every_ns < SHORTEST_EVERY_NS)
        return "it must be at least 100ms";
    if (duration_ns && duration_ns < SHORTEST_BURST_NS)
        return "a burst must last at least 20ms";
    return duration_ns >= every_ns ? "the duration of a burst must be shorter" : NULL;
}

/* `tool` is the value of NVTX_VARIABLE, or NULL. */
static inline bool is_another_tool(const char *tool)
{
    return tool && *tool && strcmp(basename(tool), LIBRARY_SONAME) != 0;
}

/* The variables whose values `run` refuses, `doctor` checks and the library warns of. */
enum variable_index {
    VARIABLE_WINDOW,
    VARIABLE_DELAY,
    VARIABLE_DURATION,
    VARIABLE_MAX_SIZE,
    VARIABLE_EVERY,
    VARIABLE_KEEP,
    VARIABLE_SAMPLE,
    VARIABLE_TIMING,
    VARIABLE_COUNT
};

#define TIME_SPELLING "a time with its unit, such as 30s, 1.5min or 200ms"
_Static_assert(TRACE_MAX_SAMPLE == 1000000, "its spelling names it");

static const struct variable {
    const char *name;
    int64_t (*read)(const char *text);
    const char *spelling;
} variables[VARIABLE_COUNT] = {
    {"SYNCPROF_WINDOW", value_of_window,
     "profiler, range:NAME, or signal: and USR1, USR2, URG, WINCH or RTMIN+N"},
    {"SYNCPROF_DELAY", value_of_time_ns, TIME_SPELLING},
    {"SYNCPROF_DURATION", value_of_time_ns, TIME_SPELLING},
    {"SYNCPROF_MAX_SIZE", value_of_size, "a size from 128K up, such as 500M or 2G"},
    {"SYNCPROF_EVERY", value_of_time_ns, TIME_SPELLING},
    {"SYNCPROF_KEEP", value_of_keep, "a size from 1M up, such as 500M or 2G"},
    {"SYNCPROF_SAMPLE", value_of_sample, "a whole number from 0 to 1000000, or " TRACE_AUTO_SAMPLE},
    {"SYNCPROF_TIMING", value_of_timing, TIMING_EVENTS " or " TIMING_CUPTI},
};

#endif
