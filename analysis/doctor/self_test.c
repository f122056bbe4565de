#include "analysis/doctor/self_test.h"

#include "analysis/doctor/driver.h"
#include "analysis/doctor/stderr_capture.h"
#include "analysis/doctor/surroundings.h"
#include "analysis/doctor/tuning.h"
#include "analysis/input/rows.h"
#include "analysis/launcher/environment.h"
#include "analysis/launcher/preload.h"
#include "analysis/launcher/traces.h"
#include "analysis/support/units.h"
#include "format/cupti_library.h"

#include <errno.h>
#include <unistd.h>

#define SETTING_PREFIX "SYNCPROF_"
#define REINSTALL "Build or install syncprof again on this machine"
#define OUR_FAULT "This is a fault in syncprof, or a clash with another preload"

void leave_library_out(void)
{
    char *others = other_preloads();
    environment_set("LD_PRELOAD", others);
    free(others);
}

struct check library_failure(const struct probe *probe)
{
    const char *remedy = REINSTALL ", on a file system that is not mounted noexec";
    if (probe->facts.done >= STAGE_START)
        return check_found(GRADE_FAILED, remedy, LIBRARY_SONAME " does not preload: %s",
                           *probe->last_words ? probe->last_words : "the file is another library");
    char *trouble = probe_trouble(probe);
    struct check check =
        check_found(GRADE_FAILED, remedy, "with " LIBRARY_SONAME " preloaded, %s", trouble);
    free(trouble);
    return check;
}

struct check check_library(int timeout_s)
{
    struct capture capture = capture_begin();
    char *path = preload_install() ? preload_find_library() : NULL;
    char *cause = capture_end(capture);
    if (!path)
        return (struct check){GRADE_FAILED, cause, REINSTALL};
    struct probe probe = probe_run(STAGE_START, timeout_s);
    leave_library_out();
    struct check check = probe_succeeded(&probe) && probe.facts.is_preloaded
                             ? check_passed("%s preloads", path)
                             : library_failure(&probe);
    probe_release(&probe);
    free(cause);
    free(path);
    return check;
}

/* What the trace says of the child's calls. */
struct tally {
    int launches, waits;
    int64_t shortest_ns;
    bool has_end, is_other_version, has_cupti;
    char lacks[512]; /* the last such row that is about CUPTI */
};

static enum row_answer count_row(void *context, const struct row *row, struct problem *problem)
{
    (void)problem;
    struct tally *tally = context;
    tally->has_end |= row_is_meta(row, META_END);
    tally->is_other_version |=
        row_is_meta(row, META_VERSION) && strcmp(row->detail, SYNCPROF_VERSION) != 0;
    tally->has_cupti |= row_is_meta(row, META_CUPTI);
    if (row_is_meta(row, META_LACKS) && strstr(row->detail, "CUPTI"))
        snprintf(tally->lacks, sizeof tally->lacks, "%s", row->detail);
    tally->waits += row->kind == KIND_SYNC;
    tally->launches += row->kind == KIND_KERNEL;
    if (row->kind == KIND_KERNEL && row->exec_ns != UNMEASURED)
        tally->shortest_ns = least(tally->shortest_ns, row->exec_ns);
    return ROW_TAKEN;
}

static struct check judge_times(const struct tally *tally)
{
    if (tally->shortest_ns == INT64_MAX)
        return check_found(GRADE_FAILED, OUR_FAULT, "the kernels were traced, but none was timed");
    struct check check =
        check_passed("%d kernels were traced%s; one of %s read as %s", tally->launches,
                     tally->has_cupti ? " with CUPTI" : "", units_time(SELF_TEST_KERNEL_NS).text,
                     units_time(tally->shortest_ns).text);
    if (llabs(tally->shortest_ns - SELF_TEST_KERNEL_NS) > SELF_TEST_TOLERANCE_NS) {
        check.grade = GRADE_WARNING;
        check.remedy = "Profile when no other process is using the GPU";
    }
    return check;
}

static struct check judge_trace(const char *path, const struct probe *probe, bool needs_cupti)
{
    struct tally tally = {.shortest_ns = INT64_MAX};
    struct problem problem;
    bool is_read = rows_read(path, count_row, &tally, NULL, &problem);
    int launches = probe->facts.cannot_compile ? 0 : SELF_TEST_LAUNCHES;
    if ((!is_read || !tally.has_end) && *probe->last_words)
        return check_found(GRADE_FAILED, NULL, "no whole trace was written: %s", probe->last_words);
    if (!is_read || !tally.has_end)
        return check_found(GRADE_FAILED, OUR_FAULT, "its trace cannot be read: %s",
                           is_read ? "it is cut short" : problem.cause);
    if (tally.launches != launches || tally.waits != 1)
        return check_found(GRADE_FAILED, OUR_FAULT, "its trace has %d of its %d launches and waits",
                           tally.launches + tally.waits, launches + 1);
    if (tally.is_other_version)
        return check_found(GRADE_WARNING, REINSTALL, "the library is not of version %s",
                           SYNCPROF_VERSION);
    if (needs_cupti && !tally.has_cupti)
        return check_found(GRADE_FAILED, NULL, "CUPTI did not give the times%s%s",
                           *tally.lacks ? ": " : "", tally.lacks);
    if (!launches)
        return check_found(GRADE_WARNING,
                           "Unset CUDA_DISABLE_PTX_JIT, or install libnvidia-ptxjitcompiler",
                           "calls are traced, but the driver cannot compile the kernel to time");
    return judge_times(&tally);
}

/* The same program without the library tells whose fault it is. */
static struct check blame(const struct probe *profiled)
{
    struct probe plain = probe_run(STAGE_WORK, profiled->timeout_s);
    bool is_ours = probe_succeeded(&plain);
    struct check check = driver_failure(is_ours ? profiled : &plain);
    append_text(&check.text, is_ours ? ", but only when profiled" : ", even when not profiled");
    if (is_ours)
        check.remedy = OUR_FAULT;
    probe_release(&plain);
    return check;
}

static void drop_settings(void)
{
    for (size_t i = 0; environ[i];) {
        char *name = format_text("%.*s", (int)strcspn(environ[i], "="), environ[i]);
        bool is_setting = strncmp(name, SETTING_PREFIX, strlen(SETTING_PREFIX)) == 0;
        if (is_setting && getenv(name))
            unsetenv(name); /* the rest move up */
        else
            i++;
        free(name);
    }
}

static struct check profile_into(const char *path, const char *cupti, int timeout_s)
{
    preload_install();
    drop_settings();
    char *pattern = traces_literal(path);
    environment_set(OUTPUT_VARIABLE, pattern);
    environment_set(QUIET_VARIABLE, "1");
    environment_set(CLOCKS_VARIABLE, "1");
    environment_set(CONTEXT_VARIABLE, "1");
    environment_set(IDLE_VARIABLE, "1");
    if (cupti) {
        environment_set(variables[VARIABLE_TIMING].name, TIMING_CUPTI);
        environment_set(CUPTI_VARIABLE, cupti);
    }
    free(pattern);
    struct probe probe = probe_run(STAGE_WORK, timeout_s);
    leave_library_out();
    struct check check = probe_succeeded(&probe) ? judge_trace(path, &probe, cupti) : blame(&probe);
    probe_release(&probe);
    return check;
}

struct check check_self_test(const char *cupti, int timeout_s)
{
    const char *parent = getenv("TMPDIR");
    parent = parent && *parent ? parent : P_tmpdir;
    char *folder = format_text("%s/syncprof-doctor.XXXXXX", parent);
    if (!mkdtemp(folder)) {
        free(folder);
        return check_found(GRADE_WARNING, "Set TMPDIR to a folder that can be written",
                           "not run, for want of a folder in %s: %s", parent, strerror(errno));
    }
    char *path = format_text("%s/trace.csv", folder);
    struct check check = profile_into(path, cupti, timeout_s);
    unlink(path);
    rmdir(folder);
    free(path);
    free(folder);
    return check;
}
