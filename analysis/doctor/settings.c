#include "analysis/doctor/settings.h"

#include "analysis/support/containers.h"
#include "preload/format.h"
#include "preload/values.h"

#define QUOTED(text) #text
#define DIGITS_OF(number) QUOTED(number)
#define SAMPLE_SPELLING                                                                            \
    "a whole number from 0 to " DIGITS_OF(TRACE_MAX_SAMPLE) ", or " TRACE_AUTO_SAMPLE

static int64_t read_window(const char *text)
{
    return value_of_trigger(text).kind == TRIGGER_NONE ? BAD_VALUE : 1;
}

static int64_t read_sample(const char *text)
{
    bool is_number =
        !text[strspn(text, "0123456789")] && strtoul(text, NULL, 10) <= TRACE_MAX_SAMPLE;
    return is_number || strcmp(text, TRACE_AUTO_SAMPLE) == 0 ? 1 : BAD_VALUE;
}

static const struct variable {
    const char *name, *spelling;
    int64_t (*read)(const char *text);
    const char *risk; /* if a value other than 0 can leave a whole run unrecorded */
} variables[] = {
    {"SYNCPROF_WINDOW", TRIGGER_SPELLING, read_window, "nothing is recorded until it opens"},
    {"SYNCPROF_DELAY", TIME_SPELLING, value_of_time_ns, "nothing is recorded until it is over"},
    {"SYNCPROF_DURATION", TIME_SPELLING, value_of_time_ns, NULL},
    {"SYNCPROF_MAX_SIZE", SIZE_SPELLING, value_of_size, NULL},
    {"SYNCPROF_SAMPLE", SAMPLE_SPELLING, read_sample, NULL},
};

static void add_variable(struct check *check, const struct variable *variable, const char *text)
{
    append_text(&check->text, "%s%s=%s", *check->text ? "; " : "", variable->name, text);
    int64_t value = variable->read(text);
    if (value == BAD_VALUE)
        append_text(&check->text, " is ignored, as it is not %s", variable->spelling);
    else if (value && variable->risk)
        append_text(&check->text, ", so %s", variable->risk);
    else
        return;
    check->grade = GRADE_WARNING;
    check->remedy = "Unset or correct what you did not mean";
}

struct check check_settings(void)
{
    struct check check = check_passed("%s", "");
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *text = getenv(variables[i].name);
        if (text && *text)
            add_variable(&check, &variables[i], text);
    }
    if (!*check.text)
        append_text(&check.text, "no window, size cap or sampling is set");
    return check;
}
