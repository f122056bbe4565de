#include "analysis/doctor/settings.h"

#include "analysis/support/containers.h"
#include "format/settings.h"

/* For those with which a value other than 0 can leave a whole run unrecorded. */
static const char *const risks[VARIABLE_COUNT] = {
    [VARIABLE_WINDOW] = "nothing is recorded until it opens",
    [VARIABLE_DELAY] = "nothing is recorded until it is over",
};

static const char *const switches[] = {SITES_VARIABLE, CLOCKS_VARIABLE, CONTEXT_VARIABLE,
                                       IDLE_VARIABLE};

/* `risk` may be NULL. */
static void add_variable(struct check *check, const struct variable *variable, const char *risk)
{
    const char *text = getenv(variable->name);
    if (!text || !*text)
        return;
    append_text(&check->text, "%s%s=%s", *check->text ? "; " : "", variable->name, text);
    int64_t value = variable->read(text);
    if (value == BAD_VALUE)
        append_text(&check->text, " is ignored, as it is not %s", variable->spelling);
    else if (value && risk)
        append_text(&check->text, ", so %s", risk);
    else
        return;
    check->grade = GRADE_WARNING;
    check->remedy = "Unset or correct what you did not mean";
}

struct check check_settings(void)
{
    struct check check = check_passed("%s", "");
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        add_variable(&check, &variables[i], risks[i]);
    for (size_t i = 0; i < COUNT_OF(switches); i++)
        add_variable(&check, &(struct variable){switches[i], value_of_switch, "0 or 1"}, NULL);
    if (!*check.text)
        append_text(&check.text, "no window, size cap or sampling is set");
    return check;
}
