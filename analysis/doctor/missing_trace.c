#include "analysis/doctor/missing_trace.h"

#include "analysis/doctor/command.h"
#include "analysis/doctor/driver.h"
#include "analysis/doctor/self_test.h"
#include "analysis/doctor/tuning.h"
#include "analysis/support/memory.h"
#include "analysis/support/message.h"
#include "format/known_version.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define LEAD "no trace was found: "

/* Prints the check if it failed, and releases it. */
static bool is_the_cause(struct check check)
{
    char *line = check_into_line(check);
    if (check.grade == GRADE_FAILED)
        message(LEAD "%s", line);
    free(line);
    return check.grade == GRADE_FAILED;
}

static bool went_to_no_file(void)
{
    const char *output = getenv(OUTPUT_VARIABLE);
    struct stat status;
    if (!output || stat(output, &status) != 0 || S_ISREG(status.st_mode))
        return false;
    message(LEAD "%s is not a regular file, so it cannot be read back", output);
    return true;
}

/* Nothing stood in the way, so the program did not get as far as the driver. */
static void explain_no_call(const char *program, int status, int driver_version)
{
    if (status)
        message(LEAD "%s made no CUDA call before it exited with status %d", program, status);
    else
        message(LEAD "%s made no CUDA call", program);
    /* cudart compares versions before its first call that we would see. */
    if (CUDA_MAJOR(driver_version) < CUDA_MAJOR(KNOWN_CUDA_VERSION))
        message("the driver is for CUDA %d.%d, and a program built for CUDA %d refuses it",
                CUDA_MAJOR(driver_version), CUDA_MINOR(driver_version),
                CUDA_MAJOR(driver_version) + 1);
    message("if it starts another program that does, check that one: syncprof doctor PROGRAM");
}

static bool library_has_said(const struct notices *notices)
{
    for (enum notice_kind kind = 0; kind < NOTICE_KIND_COUNT; kind++) {
        if (notices->first[kind]) {
            message(LEAD "%s", notices->first[kind]);
            return true;
        }
    }
    return false;
}

void tell_of_survivor(const char *lead, const char *program, long survivor)
{
    message("%s%s has ended, but process %ld, which it started, is still running", lead, program,
            survivor);
    message("if that uses CUDA, its trace will be named after %s; 'syncprof report' reads it",
            getenv(OUTPUT_VARIABLE));
}

void diagnose_missing_trace(char *const *command, const struct outcome *outcome,
                            const struct notices *notices, long survivor)
{
    if (library_has_said(notices) || is_the_cause(check_command(command, NULL)) ||
        went_to_no_file())
        return;
    if (survivor && !outcome->signal && !outcome->interrupted) {
        tell_of_survivor(LEAD, command[0], survivor);
        return;
    }
    if (outcome->signal)
        message(LEAD "%s was killed by signal %d (%s) before a CUDA call was recorded", command[0],
                outcome->signal, strsignal(outcome->signal));
    if (outcome->interrupted && !outcome->signal)
        message(LEAD "%s was interrupted before it made a CUDA call", command[0]);
    if (outcome->interrupted)
        return;
    /* Even after a signal: a program may abort for want of a driver. */
    struct probe probe = probe_run(STAGE_LOAD, LOAD_TIMEOUT_S);
    if (!probe_interruption() &&
        !is_the_cause(probe.facts.is_preloaded ? check_driver(&probe) : library_failure(&probe)) &&
        !outcome->signal)
        explain_no_call(command[0], outcome->status, probe.facts.driver_version);
    probe_release(&probe);
}
