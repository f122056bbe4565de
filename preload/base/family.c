#include "preload/base/family.h"

#include "preload/base/origin.h"
#include "preload/base/settings.h"

#include <stdio.h>
#include <unistd.h>

/* Of /proc/PID/stat, counted from the command's name. */
#define PARENT_FIELD 2
#define START_FIELD 20

static FILE *open_about(long pid, const char *name)
{
    char path[64];
    /* /proc can be that of another pid namespace, in which only `self` is right. */
    if (pid == getpid())
        snprintf(path, sizeof path, "/proc/self/%s", name);
    else
        snprintf(path, sizeof path, "/proc/%ld/%s", pid, name);
    return fopen(path, "re");
}

/* Negative if it cannot be read. The command's name may itself hold anything. */
static int64_t stat_field(long pid, int number)
{
    char line[1024] = "";
    FILE *file = open_about(pid, "stat");
    if (!file)
        return -1;
    const char *field = fread(line, 1, sizeof line - 1, file) ? strrchr(line, ')') : NULL;
    fclose(file);
    for (int i = 0; field && i < number; i++)
        field = strchr(field + 1, ' ');
    return field ? strtoll(field, NULL, 10) : -1;
}

static const char *value_in(const char *entry, const char *name)
{
    size_t length = strlen(name);
    return strncmp(entry, name, length) == 0 && entry[length] == '=' ? entry + length + 1 : NULL;
}

/* With a NULL `output`, any will do. */
static bool was_given_library(long pid, const char *output)
{
    FILE *file = open_about(pid, "environ");
    if (!file)
        return false;
    bool has_library = false, has_output = !output;
    char *entry = NULL;
    for (size_t size = 0; getdelim(&entry, &size, '\0', file) > 0;) {
        const char *preloads = value_in(entry, "LD_PRELOAD");
        const char *pattern = value_in(entry, OUTPUT_VARIABLE);
        has_library |= preloads && strstr(preloads, LIBRARY_SONAME);
        has_output |= pattern && output && strcmp(pattern, output) == 0;
    }
    free(entry);
    fclose(file);
    return has_library && has_output;
}

struct birth family_own_birth(void)
{
    return (struct birth){stat_field(getpid(), START_FIELD), getpid()};
}

struct birth family_first_birth(void)
{
    long first = getpid();
    /* One that we were forked from may have set the name itself. */
    for (long pid = getppid(); pid > 0; pid = stat_field(pid, PARENT_FIELD)) {
        if (pid != origin.pid && !was_given_library(pid, settings.output))
            break;
        first = pid;
    }
    return (struct birth){stat_field(first, START_FIELD), first};
}

bool family_parent_has_library(void)
{
    return was_given_library(getppid(), NULL);
}
