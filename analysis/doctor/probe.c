#include "analysis/doctor/probe.h"

#include "analysis/doctor/stderr_capture.h"
#include "analysis/support/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static int interruption;

/* A driver that crashed may have written anywhere. */
static void terminate_texts(struct probe_facts *facts)
{
    facts->step[sizeof facts->step - 1] = '\0';
    facts->error_text[sizeof facts->error_text - 1] = '\0';
    facts->driver_path[sizeof facts->driver_path - 1] = '\0';
    facts->cupti_path[sizeof facts->cupti_path - 1] = '\0';
    facts->device_name[sizeof facts->device_name - 1] = '\0';
}

static bool run_child(struct probe *probe, int shared, int log)
{
    struct probe_facts *facts = &probe->facts;
    if (shared < 0 || log < 0 || write(shared, facts, sizeof *facts) != sizeof *facts ||
        fcntl(shared, F_ADD_SEALS, F_SEAL_SHRINK) != 0)
        return false;
    char *command[] = {"/proc/self/exe", "doctor", PROBE_OPTION, NULL};
    probe->outcome = child_run_confined(command, shared, log, probe->timeout_s);
    if (probe->outcome.interrupted)
        interruption = probe->outcome.signal ? probe->outcome.signal : SIGINT;
    bool is_read = pread(shared, facts, sizeof *facts, 0) == sizeof *facts;
    terminate_texts(facts);
    return is_read;
}

static struct probe run(const struct probe_facts *facts, int timeout_s)
{
    struct probe probe = {.facts = *facts, .timeout_s = timeout_s};
    int shared = memfd_create("facts", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    int log = memfd_create("messages", MFD_CLOEXEC);
    bool ran = !interruption && run_child(&probe, shared, log);
    probe.last_words = ran ? capture_last_line(log) : copy_text(strerror(errno));
    close(shared);
    close(log);
    return probe;
}

struct probe probe_run(enum probe_stage goal, int timeout_s)
{
    return run(&(struct probe_facts){.goal = goal, .step = "start-up"}, timeout_s);
}

struct probe probe_cupti(const char *packages, int driver_version, int timeout_s)
{
    struct probe_facts facts = {
        .goal = STAGE_CUPTI, .step = "loading CUPTI", .driver_version = driver_version};
    snprintf(facts.packages, sizeof facts.packages, "%s", packages);
    return run(&facts, timeout_s);
}

void probe_release(struct probe *probe)
{
    free(probe->last_words);
}

int probe_interruption(void)
{
    return interruption;
}

bool probe_succeeded(const struct probe *probe)
{
    return probe->facts.done == probe->facts.goal && probe->outcome.status == EXIT_SUCCESS;
}

static char *describe_ending(const struct probe *probe)
{
    const char *step = probe->facts.step;
    const struct outcome *outcome = &probe->outcome;
    if (!outcome->started)
        return copy_text("no test process could be started");
    if (outcome->timed_out)
        return format_text("%s did not finish in %d s", step, probe->timeout_s);
    if (outcome->signal)
        return format_text("%s killed the test process with signal %d (%s)", step, outcome->signal,
                           strsignal(outcome->signal));
    return format_text("%s ended the test process with status %d", step, outcome->status);
}

char *probe_trouble(const struct probe *probe)
{
    const struct probe_facts *facts = &probe->facts;
    if (facts->error)
        return format_text("%s failed with error %d%s%s", facts->step, facts->error,
                           *facts->error_text ? ", " : "", facts->error_text);
    if (*facts->error_text)
        return copy_text(facts->error_text);
    char *text = describe_ending(probe);
    if (*probe->last_words)
        append_text(&text, ": %s", probe->last_words);
    return text;
}
