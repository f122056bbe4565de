#include "analysis/doctor/surroundings.h"

#include "analysis/doctor/executable.h"
#include "analysis/doctor/probe.h"
#include "analysis/doctor/stderr_capture.h"
#include "analysis/doctor/tuning.h"
#include "analysis/launcher/traces.h"
#include "analysis/support/units.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define PRELOAD_SEPARATORS " :"

char *other_preloads(void)
{
    const char *old = getenv("LD_PRELOAD");
    char *entries = copy_text(old ? old : ""), *others = copy_text("");
    /* Under an awkward path, the library is named by a descriptor of ours. */
    char *by_descriptor = format_text("/proc/%d/fd/", getpid());
    for (char *rest = entries, *entry; (entry = strsep(&rest, PRELOAD_SEPARATORS));)
        if (*entry && strcmp(basename(entry), LIBRARY_SONAME) != 0 &&
            strncmp(entry, by_descriptor, strlen(by_descriptor)) != 0)
            append_text(&others, "%s%s", *others ? ":" : "", entry);
    free(by_descriptor);
    free(entries);
    return others;
}

struct check check_nvtx(void)
{
    const char *tool = getenv(NVTX_VARIABLE);
    if (!is_another_tool(tool))
        return check_passed("no other tool has it");
    return check_found(GRADE_WARNING, "Unset " NVTX_VARIABLE ", or run outside that tool",
                       "taken by %s, so ranges are not recorded", tool);
}

/* dlsym alone would also search what the library depends on. */
static bool defines(void *library, const char *name)
{
    struct link_map *module = NULL;
    Dl_info owner;
    void *address = dlsym(library, name);
    return address && dladdr(address, &owner) && dlinfo(library, RTLD_DI_LINKMAP, &module) == 0 &&
           strcmp(owner.dli_fname, module->l_name) == 0;
}

/* The loader has given this process the same preloads, so they can be looked at here. */
static void add_preload(struct check *check, const char *entry)
{
    void *library = dlopen(entry, RTLD_LAZY | RTLD_NOLOAD);
    bool interposes = library && (defines(library, "dlsym") || defines(library, "cuLaunchKernel") ||
                                  defines(library, "cuGetProcAddress_v2"));
    append_text(&check->text, "%s%s%s", *check->text ? ", " : "", entry,
                !library     ? " (does not load)"
                : interposes ? " (can intercept CUDA too)"
                             : "");
    if (!library || interposes) {
        check->grade = GRADE_WARNING;
        check->remedy = "If calls are missing or slow, try without it in LD_PRELOAD";
    }
    if (library)
        dlclose(library);
}

struct check check_preloads(void)
{
    char *others = other_preloads();
    struct check check = check_passed("%s", *others ? "" : "no others");
    for (char *rest = others, *entry; (entry = strsep(&rest, PRELOAD_SEPARATORS)) && *entry;)
        add_preload(&check, entry);
    free(others);
    return check;
}

/* The nearest folder above the trace that can be named. Negative if there is no telling. */
static int64_t free_bytes_at(const char *pattern)
{
    char *path = copy_text(pattern);
    struct statvfs disk;
    int result;
    for (char *slash; (result = statvfs(path, &disk)) != 0 && (slash = strrchr(path, '/'));)
        *slash = '\0';
    free(path);
    return result == 0 && disk.f_blocks ? (int64_t)(disk.f_bavail * disk.f_frsize) : UNMEASURED;
}

struct check check_output(const char *pattern)
{
    const char *remedy = "Name another place with -o or SYNCPROF_OUTPUT";
    struct capture capture = capture_begin();
    char *absolute = traces_prepare(pattern);
    char *cause = capture_end(capture);
    if (!absolute)
        return (struct check){GRADE_FAILED, cause, remedy};
    struct check check = check_passed("%s can be written", absolute);
    int64_t free_bytes = free_bytes_at(absolute);
    if (free_bytes != UNMEASURED)
        append_text(&check.text, ", with %s free", units_bytes(free_bytes).text);
    if (free_bytes != UNMEASURED && free_bytes < LOW_DISK_BYTES) {
        check.grade = free_bytes ? GRADE_WARNING : GRADE_FAILED;
        check.remedy = remedy;
    }
    free(absolute);
    free(cause);
    return check;
}

struct check check_addr2line(void)
{
    char *path = executable_find("llvm-addr2line");
    if (!path)
        path = executable_find("addr2line");
    if (!path)
        return check_found(GRADE_WARNING, "Install binutils",
                           "not on the PATH, so calls from C and C++ get no line of source");
    return (struct check){GRADE_OK, path, NULL};
}
