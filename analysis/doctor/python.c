#include "analysis/doctor/python.h"

#include "analysis/support/containers.h"
#include "format/tested_versions.h"

#include <stdio.h>
#include <unistd.h>

/* pyvenv.cfg has its version among its first lines. */
#define TEXT_BYTES TORCH_VERSION_FILE_BYTES

struct python {
    long major, minor; /* 0 and 0 if they cannot be told */
    bool is_special;   /* a debug or free-threaded build */
    bool is_isolated;  /* a virtual environment with no packages but its own */
    char *prefix, *base_prefix;
};

/* Frees `path`. */
static bool read_start(char *path, char text[TEXT_BYTES + 1])
{
    FILE *file = fopen(path, "re");
    free(path);
    text[file ? fread(text, 1, TEXT_BYTES, file) : 0] = '\0';
    return file && fclose(file) == 0;
}

/* Gives what follows a version such as 3.12, or NULL. */
static const char *read_version(struct python *python, const char *text)
{
    char *end = NULL;
    long major = strtol(text, &end, 10);
    if (end == text || *end != '.')
        return NULL;
    python->major = major;
    python->minor = strtol(end + 1, &end, 10);
    return end;
}

static char *prefix_of(const char *program)
{
    return format_text("%.*s..", (int)(basename(program) - program), program);
}

/* A virtual environment's is a link to the real one, or else a copy beside pyvenv.cfg. */
static struct python identify(const char *program)
{
    char *real = realpath(program, NULL), text[TEXT_BYTES + 1];
    const char *file = real ? real : program;
    struct python python = {.prefix = prefix_of(program), .base_prefix = prefix_of(file)};
    const char *name = basename(file);
    const char *flags = read_version(&python, name + strcspn(name, "0123456789"));
    python.is_special = flags && strpbrk(flags, "dt");
    read_start(format_text("%s/pyvenv.cfg", python.prefix), text);
    python.is_isolated = strstr(text, "include-system-site-packages = false");
    const char *line = strstr(text, "\nversion");
    if (!flags && line)
        read_version(&python, line + strcspn(line, "0123456789"));
    free(real);
    return python;
}

/* Where it looks for packages, in order and joined by colons, but for what .pth files add. */
static char *package_folders(const struct python *python)
{
    const char *variable = getenv("PYTHONPATH"), *home = getenv("HOME");
    char *folders = copy_text(variable ? variable : "");
    long minor = python->minor;
    if (home && !python->is_isolated)
        append_text(&folders, ":%s/.local/lib/python3.%ld/site-packages", home, minor);
    const char *const prefixes[] = {python->prefix, python->base_prefix};
    for (size_t i = 0; i < (python->is_isolated ? 1 : COUNT_OF(prefixes)); i++) {
        append_text(&folders, ":%s/local/lib/python3.%ld/dist-packages", prefixes[i], minor);
        append_text(&folders, ":%s/lib/python3/dist-packages", prefixes[i]);
        append_text(&folders, ":%s/lib/python3.%ld/site-packages", prefixes[i], minor);
        append_text(&folders, ":%s/lib64/python3.%ld/site-packages", prefixes[i], minor);
    }
    return folders;
}

static struct check check_torch(const struct python *python)
{
    char *folders = package_folders(python), text[TEXT_BYTES + 1];
    bool is_found = false;
    for (char *rest = folders, *folder; !is_found && (folder = strsep(&rest, ":"));)
        is_found = *folder && read_start(format_text("%s/torch/version.py", folder), text);
    free(folders);
    if (!is_found)
        return check_passed("stacks are read in Python 3.%ld; no PyTorch was found", python->minor);
    const char *version = torch_version_in(text);
    if (is_tested_torch(version))
        return check_passed("stacks are read in Python 3.%ld, and operators in PyTorch %s",
                            python->minor, version);
    return check_found(GRADE_WARNING, "Use a release from " TESTED_TORCH,
                       "PyTorch %s was not tested, so calls get no operators", version);
}

static bool is_python(const char *program)
{
    return program && strncmp(basename(program), "python", strlen("python")) == 0;
}

static void release(struct python *python)
{
    free(python->prefix);
    free(python->base_prefix);
}

char *python_nvidia_packages(const char *program)
{
    if (!is_python(program))
        return NULL;
    struct python python = identify(program);
    char *folders = package_folders(&python), *found = NULL;
    for (char *rest = folders, *folder; !found && (folder = strsep(&rest, ":"));) {
        char *path = format_text("%s/nvidia", folder);
        if (*folder && access(path, F_OK) == 0)
            found = realpath(folder, NULL);
        free(path);
    }
    free(folders);
    release(&python);
    return found;
}

struct check check_python(const char *program)
{
    if (!is_python(program))
        return check_passed("stacks can be recorded; name a Python program to check its versions");
    struct python python = identify(program);
    struct check check;
    if (!python.major)
        check = check_found(GRADE_SKIPPED, NULL, "the files of %s do not say its version", program);
    else if (python.major == 3 && python.minor >= OLDEST_PYTHON_MINOR &&
             python.minor <= NEWEST_PYTHON_MINOR && !python.is_special)
        check = check_torch(&python);
    else
        check = check_found(GRADE_WARNING, "Use a release build of " TESTED_PYTHON " with the GIL",
                            "%sPython %ld.%ld was not tested, so neither calls nor idle time get "
                            "its lines, modules or operators",
                            python.is_special ? "this build of " : "", python.major, python.minor);
    release(&python);
    return check;
}
