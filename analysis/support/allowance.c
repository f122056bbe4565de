#include "analysis/support/allowance.h"

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define TEXT_BYTES 8192
#define KIB 1024

/* Of /proc/self/statm. The second is what RLIMIT_DATA counts, and the stack. */
enum field {
    RESIDENT_FILES = 2,
    DATA = 5
};

/* The two versions of control groups name the same things differently. */
static const struct hierarchy {
    const char *controllers, *folder, *limits[2], *anonymous;
} hierarchies[] = {
    {"::", "", {"memory.max", "memory.high"}, "anon "},
    {":memory:", "/memory", {"memory.limit_in_bytes", "memory.limit_in_bytes"}, "total_rss "},
};

static size_t most_bytes, first_data_bytes;
static bool limits_resident;

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

static size_t less(size_t whole, size_t part)
{
    return whole - smaller(whole, part);
}

/* It is empty if it cannot be read. stdio would need memory, and there may be none. */
static void read_text(const char *path, char text[TEXT_BYTES])
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = descriptor < 0 ? 0 : read(descriptor, text, TEXT_BYTES - 1);
    text[length < 0 ? 0 : length] = '\0';
    if (descriptor >= 0)
        close(descriptor);
}

/* On the line that begins with `key`. */
static size_t number_in(const char *folder, const char *name, const char *key, size_t otherwise)
{
    char path[2 * PATH_MAX], text[TEXT_BYTES], *end = NULL;
    snprintf(path, sizeof path, "%s/%s", folder, name);
    read_text(path, text);
    const char *line = strstr(text, key);
    while (line && line > text && line[-1] != '\n')
        line = strstr(line + 1, key);
    size_t number = line ? strtoull(line + strlen(key), &end, 10) : 0;
    return line && end > line + strlen(key) ? number : otherwise;
}

/* A group is bound by those above it too, and in a container only the topmost can be seen. What
 * they hold of files can be taken back, so that does not count as used. */
static size_t left_by(const struct hierarchy *hierarchy, const char *root, const char *group)
{
    size_t left_bytes = SIZE_MAX;
    for (int length = (int)strcspn(group, "\n"); length >= 0; length--) {
        if (group[length] && !strchr("/\n", group[length]))
            continue;
        char folder[PATH_MAX];
        snprintf(folder, sizeof folder, "%s%s%.*s", root, hierarchy->folder, length, group);
        size_t limit_bytes = smaller(number_in(folder, hierarchy->limits[0], "", SIZE_MAX),
                                     number_in(folder, hierarchy->limits[1], "", SIZE_MAX));
        if (limit_bytes != SIZE_MAX)
            left_bytes = smaller(left_bytes, less(limit_bytes, number_in(folder, "memory.stat",
                                                                         hierarchy->anonymous, 0)));
    }
    return left_bytes;
}

size_t allowance_of_groups(const char *membership, const char *root)
{
    char text[TEXT_BYTES];
    read_text(membership, text);
    size_t left_bytes = SIZE_MAX;
    for (size_t i = 0; i < sizeof hierarchies / sizeof *hierarchies; i++) {
        const char *at = strstr(text, hierarchies[i].controllers);
        if (at)
            left_bytes = smaller(left_bytes, left_by(&hierarchies[i], root,
                                                     at + strlen(hierarchies[i].controllers)));
    }
    return left_bytes;
}

static size_t bytes_in(enum field wanted)
{
    char text[TEXT_BYTES], *at = text;
    read_text("/proc/self/statm", text);
    size_t pages = 0;
    for (unsigned field = 0; field <= wanted; field++)
        pages = strtoull(at, &at, 10);
    return pages * (size_t)getpagesize();
}

size_t resident_file_bytes(void)
{
    return bytes_in(RESIDENT_FILES);
}

static size_t limit_of(unsigned resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 ? limit.rlim_cur : SIZE_MAX;
}

/* Linux does not enforce RLIMIT_RSS, which makes it a safe way to ask for less. */
static void find_limits(void)
{
    first_data_bytes = bytes_in(DATA);
    size_t available_bytes = number_in("/proc", "meminfo", "MemAvailable:", SIZE_MAX / KIB) * KIB;
    most_bytes = smaller(
        smaller(less(limit_of(RLIMIT_DATA), first_data_bytes), limit_of(RLIMIT_RSS)),
        smaller(available_bytes, allowance_of_groups("/proc/self/cgroup", "/sys/fs/cgroup")));
    limits_resident = most_bytes == limit_of(RLIMIT_RSS);
}

struct allowance allowance_now(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_limits);
    return (struct allowance){less(bytes_in(DATA), first_data_bytes), most_bytes, limits_resident};
}
