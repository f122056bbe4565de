#include "analysis/model/profile.h"

#include "analysis/model/audit.h"
#include "analysis/model/samples.h"
#include "analysis/reader/reader.h"

static const char overflow[] = "the times or sizes are too large to add up";

static bool is_call(const struct row *row)
{
    return is_launch(row) || is_copy(row) || row->kind == KIND_SYNC || row->kind == KIND_MEMORY ||
           row->kind == KIND_SETUP || row->kind == KIND_EVENT || row->kind == KIND_OTHER;
}

static bool add_call(struct profile *profile, const struct row *row, UT_string *key)
{
    if (!totals_add_call(&profile->totals, row))
        return false;
    if (is_wait(row) && !calls_add_wait(&profile->waits, row, key))
        return false;
    if (is_launch(row))
        return kernels_add(&profile->kernels, row, key);
    if (is_copy(row))
        return calls_add_copy(&profile->copies, row, key);
    return row->kind == KIND_SYNC || calls_add_other(&profile->other_calls, row, key);
}

static bool add_rows(struct profile *profile, struct process *process, struct audit *audit,
                     struct reader *reader, UT_string *key, struct problem *problem)
{
    struct row row;
    enum read_result result;
    while ((result = reader_next(reader, &row, problem)) == READ_OK) {
        if (!audit_add(audit, &row, problem))
            return false;
        if (row.kind == KIND_UNKNOWN)
            continue;
        if (!process_add(process, &row, problem))
            return false;
        if (is_call(&row) && !add_call(profile, &row, key))
            return FAIL(problem, row.line, "%s", overflow);
    }
    if (result == READ_FAILED)
        return false;
    process_finish(process);
    audit_finish(audit, reader_cut_line(reader));
    return totals_add_process(&profile->totals, process) || FAIL(problem, 0, "%s", overflow);
}

static bool add_trace(struct profile *profile, const char *path, struct problem *problem)
{
    struct reader *reader = reader_open(path, problem);
    if (!reader)
        return false;
    struct process *process = &profile->processes[profile->process_count++];
    process_init(process, path);
    struct audit audit = {.process = process, .warnings = &profile->warnings};
    UT_string key;
    utstring_init(&key);

    bool added = add_rows(profile, process, &audit, reader, &key, problem);

    utstring_done(&key);
    audit_release(&audit);
    reader_close(reader);
    return added;
}

struct profile *profile_load(char *const *paths, size_t count)
{
    struct profile *profile = allocate_zeroed(sizeof *profile);
    profile->processes = allocate_zeroed(count * sizeof *profile->processes);
    for (size_t i = 0; i < count; i++) {
        struct problem problem;
        if (!add_trace(profile, paths[i], &problem)) {
            problem_print(&problem, paths[i]);
            profile_free(profile);
            return NULL;
        }
    }
    kernels_finish(&profile->kernels);
    calls_finish(&profile->copies);
    calls_finish(&profile->waits);
    calls_finish(&profile->other_calls);
    warnings_finish(&profile->warnings);
    return profile;
}

void profile_free(struct profile *profile)
{
    kernels_release(&profile->kernels);
    calls_release(&profile->copies);
    calls_release(&profile->waits);
    calls_release(&profile->other_calls);
    warnings_release(&profile->warnings);
    for (size_t i = 0; i < profile->process_count; i++)
        process_release(&profile->processes[i]);
    free(profile->processes);
    free(profile);
}
