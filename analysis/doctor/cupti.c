#include "analysis/doctor/cupti.h"

#include "analysis/doctor/command.h"
#include "analysis/doctor/probe.h"
#include "analysis/doctor/python.h"
#include "analysis/support/containers.h"
#include "format/cupti_library.h"

struct search {
    char *path; /* NULL if none can be used */
    char *text;
};

static struct search seek(const char *packages, int driver_version, int timeout_s)
{
    struct probe probe = probe_cupti(packages, driver_version, timeout_s);
    const struct probe_facts *facts = &probe.facts;
    const char *chosen = getenv(CUPTI_VARIABLE);
    struct search search = {0};
    if (!probe_succeeded(&probe)) {
        search.text = probe_trouble(&probe);
    } else if (cupti_version_is_known(facts->cupti_version)) {
        search.path = copy_text(facts->cupti_path);
        search.text = format_text("%s, version %u", search.path, facts->cupti_version);
    } else if (*facts->cupti_path) {
        search.text =
            format_text("%s is version %u, which is not of CUDA %d to %d", facts->cupti_path,
                        facts->cupti_version, OLDEST_CUPTI_MAJOR, NEWEST_CUPTI_MAJOR);
    } else if (chosen && *chosen) {
        search.text = format_text(CUPTI_VARIABLE " names no CUPTI: %s", facts->error_text);
    } else {
        search.text = copy_text("none that suits the driver was found");
    }
    probe_release(&probe);
    return search;
}

static void release(struct search *search)
{
    free(search->path);
    free(search->text);
}

/* The copy among the packages of `python`, if that is a Python and would load one from there. */
static struct search seek_wheel(const char *python, int driver_version, int timeout_s)
{
    char *packages = python_nvidia_packages(python);
    struct search search =
        packages ? seek(packages, driver_version, timeout_s) : (struct search){0};
    if (search.path && strncmp(search.path, packages, strlen(packages)) != 0) {
        free(search.path);
        search.path = NULL;
    }
    free(packages);
    return search;
}

struct check check_cupti(const char *program, int driver_version, int timeout_s, char **wanted)
{
    char *on_path = NULL;
    if (!program)
        free(check_command((char *[]){"python3", NULL}, &on_path).text);
    const char *python = program ? program : on_path;
    struct search wheel = seek_wheel(python, driver_version, timeout_s);
    struct search other = seek("", driver_version, timeout_s);
    const char *timing = getenv(variables[VARIABLE_TIMING].name);
    bool is_wanted = timing && value_of_timing(timing) == 1;

    struct check check = wheel.path ? check_passed("for %s, %s; for other programs, %s", python,
                                                   wheel.text, other.text)
                                    : check_passed("%s", other.text);
    const char *path = wheel.path && (program || !other.path) ? wheel.path : other.path;
    if (!path) {
        check.grade = is_wanted ? GRADE_FAILED : GRADE_SKIPPED;
        check.remedy = "For --timing cupti, " CUPTI_REMEDY;
    } else if (is_wanted) {
        *wanted = copy_text(path);
    }
    release(&wheel);
    release(&other);
    free(on_path);
    return check;
}
