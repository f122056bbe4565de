#include "preload/base/settings.h"

#include "format/trace.h"
#include "format/trace_name.h"
#include "preload/base/cache_line.h"
#include "preload/base/family.h"
#include "preload/base/hash.h"
#include "preload/base/message.h"
#include "preload/base/tuning.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define JOB_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-.:"

/* A range can open before these are read, and then needs its site. */
READ_MOSTLY struct settings settings = {.sites = true};

const char *settings_variable(const char *name)
{
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}

static bool read_switch(const char *name, bool fallback)
{
    const char *text = settings_variable(name);
    int64_t value = value_of_switch(text);
    if (text && value == BAD_VALUE)
        message("%s=%.40s is not a whole number from 0 to 1; using %d", name, text, fallback);
    return value == BAD_VALUE ? fallback : value;
}

static void read_text(const char *name, char *value, size_t size)
{
    const char *text = settings_variable(name);
    if (text && strlen(text) >= size)
        message("%s is longer than %zu bytes; using the default", name, size - 1);
    else if (text)
        snprintf(value, size, "%s", text);
}

/* Other processes find the job by its plain text in the file, so it must need no quoting. */
static void read_job(void)
{
    const char *job = settings_variable(JOB_VARIABLE);
    if (job && (!isalnum((unsigned char)*job) || job[strspn(job, JOB_CHARACTERS)]))
        message("SYNCPROF_JOB must start with a letter or digit, and go on with those or _-.:; "
                "using the default");
    else
        read_text(JOB_VARIABLE, settings.job, sizeof settings.job);
}

static void read_launcher(void)
{
    static const struct trace_launcher launchers[] = {TRACE_LAUNCHERS};
    for (size_t i = 0; i < sizeof launchers / sizeof *launchers; i++) {
        settings.rank = value_of_number(settings_variable(launchers[i].rank), INT_MAX);
        if (settings.rank < 0)
            continue;
        settings.ranks = value_of_number(settings_variable(launchers[i].ranks), INT_MAX);
        uint64_t hash = hash_word(i, (uint64_t)settings.ranks);
        for (size_t j = 0; j < sizeof launchers->marks / sizeof *launchers->marks; j++) {
            const char *mark =
                launchers[i].marks[j] ? settings_variable(launchers[i].marks[j]) : NULL;
            hash = hash_text(hash_word(hash, j), mark ? mark : "");
        }
        /* The letter keeps a spreadsheet from taking it for a number. */
        snprintf(settings.launch, sizeof settings.launch, "l%016" PRIx64, hash);
        return;
    }
}

static void read_sample(void)
{
    const struct variable *variable = &variables[VARIABLE_SAMPLE];
    const char *text = settings_variable(variable->name);
    int64_t value = text ? variable->read(text) : 1;
    if (value == BAD_VALUE)
        message("%s=%.40s is not %s; using 1", variable->name, text, variable->spelling);
    settings.sample_auto = value > TRACE_MAX_SAMPLE;
    settings.sample = value == BAD_VALUE ? 1 : (uint32_t)value;
    if (settings.sample_auto)
        settings.sample = AUTO_MAX_BLOCK_SIZE;
}

static void read_timing(void)
{
    const struct variable *variable = &variables[VARIABLE_TIMING];
    const char *text = settings_variable(variable->name);
    int64_t value = text ? variable->read(text) : 0;
    if (value == BAD_VALUE)
        message("%s=%.40s is not %s; using " TIMING_EVENTS, variable->name, text,
                variable->spelling);
    settings.cupti = value == 1 && settings.sample;
}

static long read_connections(void)
{
    long connections = value_of_number(settings_variable("CUDA_DEVICE_MAX_CONNECTIONS"), INT_MAX);
    return connections < 1 ? DEFAULT_CONNECTIONS : min_ns(connections, TRACE_MAX_CONNECTIONS);
}

static void read_process_start(void)
{
    int64_t ticks = family_own_birth().ticks;
    if (ticks >= 0)
        snprintf(settings.process_start, sizeof settings.process_start, "%" PRId64, ticks);
}

/* Only processes that share a name and no job need it. */
static void read_family(void)
{
    if (!*settings.output || pattern_has(settings.output, "p") || settings_variable(JOB_VARIABLE))
        return;
    struct birth first = family_first_birth();
    uint64_t hash = hash_word(hash_text(0, settings.host), (uint64_t)first.pid);
    if (first.ticks >= 0)
        snprintf(settings.family, sizeof settings.family, "f%016" PRIx64,
                 hash_word(hash, (uint64_t)first.ticks));
}

bool settings_ask_for_sites(void)
{
    return value_of_number(settings_variable(SITES_VARIABLE), 1) != 0;
}

/* Without sites there is no telling whose read it is. */
bool settings_ask_for_clocks(void)
{
    return value_of_number(settings_variable(CLOCKS_VARIABLE), 1) == 1 && settings_ask_for_sites();
}

bool settings_nvtx_is_taken(void)
{
    return is_another_tool(secure_getenv(NVTX_VARIABLE));
}

void settings_read(void)
{
    settings.pid = getpid();
    gethostname(settings.host, sizeof settings.host - 1);
    snprintf(settings.job, sizeof settings.job, "%" PRIx64 "-%d", read_clock_ns(CLOCK_REALTIME),
             settings.pid);
    read_job();
    read_process_start();
    read_text(OUTPUT_VARIABLE, settings.output, sizeof settings.output);
    read_family();
    read_sample();
    read_timing();
    settings.quiet = read_switch(QUIET_VARIABLE, false);
    settings.sites = read_switch(SITES_VARIABLE, true);
    settings.context = read_switch(CONTEXT_VARIABLE, false) && settings.sites;
    settings.idle = read_switch(IDLE_VARIABLE, false);
    read_switch(CLOCKS_VARIABLE, false); /* it took effect at load; this only warns */
    settings.connections = read_connections();
    read_launcher();
    settings.launch_blocking =
        value_of_number(settings_variable("CUDA_LAUNCH_BLOCKING"), INT_MAX) == 1;
}
