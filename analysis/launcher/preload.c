#include "analysis/launcher/preload.h"

#include "analysis/launcher/environment.h"
#include "analysis/support/containers.h"
#include "analysis/support/message.h"
#include "format/settings.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <unistd.h>

static bool is_lent;

/* The loader splits LD_PRELOAD at these, and has no way to escape them. */
#define SEPARATORS " :"
#ifdef __aarch64__
#define MULTIARCH_FOLDER "../lib/aarch64-linux-gnu"
#else
#define MULTIARCH_FOLDER "../lib/x86_64-linux-gnu"
#endif

/* From the command's folder: a build, where this build installs it, then where a tree that was
 * repacked may have it. In that order, so that another version in a likelier folder is not taken.
 */
static const char *const library_folders[] = {
    ".", SYNCPROF_LIBRARY_FOLDER, "../lib", "../lib64", MULTIARCH_FOLDER,
};

char *preload_find_library(void)
{
    char *self = realpath("/proc/self/exe", NULL);
    if (!self) {
        message("cannot find my own executable through /proc/self/exe: %s", strerror(errno));
        return NULL;
    }
    *strrchr(self, '/') = '\0';

    char *library = NULL;
    for (size_t i = 0; !library && i < COUNT_OF(library_folders); i++) {
        char *candidate = format_text("%s/%s/" LIBRARY_SONAME, self, library_folders[i]);
        if (access(candidate, R_OK) == 0)
            library = realpath(candidate, NULL);
        free(candidate);
    }
    if (!library)
        message("cannot find " LIBRARY_SONAME " in %s or %s/" SYNCPROF_LIBRARY_FOLDER
                "; if the command was copied from elsewhere, link to it instead",
                self, self);
    free(self);
    return library;
}

/* A path that the loader would split or expand is replaced by our own descriptor of the file. */
static char *loadable_path(const char *library)
{
    if (!strpbrk(library, SEPARATORS "$"))
        return copy_text(library);
    int descriptor = open(library, O_RDONLY | O_CLOEXEC); /* stays open while children run */
    char *path = format_text("/proc/%d/fd/%d", getpid(), descriptor);
    is_lent = descriptor >= 0 && access(path, R_OK) == 0;
    if (is_lent)
        return path;
    message("cannot preload %s: move it to a path with no space, colon or $", library);
    free(path);
    return NULL;
}

/* These abort, or miss calls, unless they are the first library in the process. */
static bool is_sanitizer(const char *file_name)
{
    return fnmatch("lib*san.so*", file_name, 0) == 0 || fnmatch("libclang_rt.*", file_name, 0) == 0;
}

static void append_entry(char **list, const char *entry)
{
    char *longer = format_text("%s%s%s", *list, **list && *entry ? ":" : "", entry);
    free(*list);
    *list = longer;
}

/* Sanitizers, then us, then the rest: a preloaded CUDA library ahead of us would hide our hooks. */
static bool set_preload_list(const char *library)
{
    const char *old = getenv("LD_PRELOAD");
    char *entries = copy_text(old ? old : "");
    char *list = copy_text(""), *rest = copy_text("");
    char *state = NULL;
    for (char *entry = strtok_r(entries, SEPARATORS, &state); entry;
         entry = strtok_r(NULL, SEPARATORS, &state))
        if (strcmp(basename(entry), LIBRARY_SONAME) != 0)
            append_entry(is_sanitizer(basename(entry)) ? &list : &rest, entry);

    bool sanitizer_first = *list;
    append_entry(&list, library);
    append_entry(&list, rest);
    environment_set("LD_PRELOAD", list);
    free(list);
    free(rest);
    free(entries);
    return sanitizer_first;
}

/*
 * A program linked to a shared ASan aborts when any library is preloaded ahead of it, in case that
 * one replaces malloc. We do not. The user's own options come later, and so win.
 */
static void allow_linked_asan(void)
{
    const char *old = getenv("ASAN_OPTIONS");
    char *options = copy_text("verify_asan_link_order=0");
    append_entry(&options, old ? old : "");
    environment_set("ASAN_OPTIONS", options);
    free(options);
}

bool preload_needs_us(void)
{
    return is_lent;
}

bool preload_install(void)
{
    char *library = preload_find_library();
    char *path = library ? loadable_path(library) : NULL;
    free(library);
    if (!path)
        return false;
    bool sanitizer_first = set_preload_list(path);
    if (!sanitizer_first)
        allow_linked_asan();
    free(path);
    return true;
}
