#include "preload/window/plan.h"

#include "preload/base/cache_line.h"
#include "preload/base/clock.h"
#include "preload/base/message.h"
#include "preload/base/settings.h"

#include <pthread.h>

READ_MOSTLY struct plan plan;

/* With no duration: a few dozen steps of most jobs, if that leaves most of the time unrecorded. */
#define USUAL_BURST_NS (2000 * MS)
#define BURST_ONE_PART_IN 5

static bool is_bad[VARIABLE_COUNT];
static const char *no_bursts; /* why, if they were asked for */

/* 0 if it is unset or bad. */
static int64_t read_variable(enum variable_index index)
{
    const char *text = settings_variable(variables[index].name);
    int64_t value = text ? variables[index].read(text) : 0;
    is_bad[index] = value == BAD_VALUE;
    return is_bad[index] ? 0 : value;
}

static void read_bursts(void)
{
    int64_t every_ns = read_variable(VARIABLE_EVERY);
    if (!every_ns || (no_bursts = why_no_bursts(every_ns, plan.duration_ns, plan.trigger.kind)))
        return;
    plan.every_ns = every_ns;
    if (!plan.duration_ns)
        plan.duration_ns = min_ns(USUAL_BURST_NS, every_ns / BURST_ONE_PART_IN);
}

static void read_variables(void)
{
    const char *window = settings_variable(variables[VARIABLE_WINDOW].name);
    if (read_variable(VARIABLE_WINDOW))
        plan.trigger = value_of_trigger(memcpy(plan.window, window, strlen(window) + 1));
    plan.delay_ns = read_variable(VARIABLE_DELAY);
    plan.duration_ns = read_variable(VARIABLE_DURATION);
    plan.max_bytes = read_variable(VARIABLE_MAX_SIZE);
    read_bursts();
    plan.keep_bytes = read_variable(VARIABLE_KEEP);
}

void plan_read(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_variables);
}

void plan_complain(void)
{
    for (size_t i = 0; i < VARIABLE_COUNT; i++) {
        const char *text = is_bad[i] ? settings_variable(variables[i].name) : NULL;
        if (text)
            message("%s=%.40s is not %s; ignoring it", variables[i].name, text,
                    variables[i].spelling);
    }
    if (no_bursts)
        message("ignoring %s: %s", variables[VARIABLE_EVERY].name, no_bursts);
}
