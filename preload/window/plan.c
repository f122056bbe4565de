#include "preload/window/plan.h"

#include "preload/base/cache_line.h"
#include "preload/base/message.h"
#include "preload/base/settings.h"

#include <pthread.h>

READ_MOSTLY struct plan plan;

static int64_t read_trigger(const char *text)
{
    if (strlen(text) >= sizeof plan.window || value_of_trigger(text).kind == TRIGGER_NONE)
        return BAD_VALUE;
    plan.trigger = value_of_trigger(memcpy(plan.window, text, strlen(text) + 1));
    return 0;
}

static struct {
    const char *name, *spelling;
    int64_t (*read)(const char *text);
    int64_t *value;
    bool is_bad;
} variables[] = {
    {"SYNCPROF_WINDOW", TRIGGER_SPELLING, read_trigger, NULL, false},
    {"SYNCPROF_DELAY", TIME_SPELLING, value_of_time_ns, &plan.delay_ns, false},
    {"SYNCPROF_DURATION", TIME_SPELLING, value_of_time_ns, &plan.duration_ns, false},
    {"SYNCPROF_MAX_SIZE", SIZE_SPELLING, value_of_size, &plan.max_bytes, false},
};

#define VARIABLE_COUNT (sizeof variables / sizeof *variables)

static void read_variables(void)
{
    for (size_t i = 0; i < VARIABLE_COUNT; i++) {
        const char *text = settings_variable(variables[i].name);
        int64_t value = text ? variables[i].read(text) : 0;
        variables[i].is_bad = value == BAD_VALUE;
        if (variables[i].value && value != BAD_VALUE)
            *variables[i].value = value;
    }
}

void plan_read(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_variables);
}

void plan_complain(void)
{
    for (size_t i = 0; i < VARIABLE_COUNT; i++) {
        const char *text = variables[i].is_bad ? settings_variable(variables[i].name) : NULL;
        if (text)
            message("%s=%.40s is not %s; ignoring it", variables[i].name, text,
                    variables[i].spelling);
    }
}
