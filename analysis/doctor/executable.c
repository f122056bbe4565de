#include "analysis/doctor/executable.h"

#include "analysis/support/memory.h"

#include <elf.h>
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <gnu/lib-names.h>
#include <limits.h>
#include <linux/capability.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#ifdef __aarch64__
#define OUR_MACHINE EM_AARCH64
#else
#define OUR_MACHINE EM_X86_64
#endif

/* The kernel reads no more of a script's first line. */
#define SHEBANG_BYTES 256
#define DEFAULT_PATH "/bin:/usr/bin"

static bool is_executable(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

char *executable_find(const char *name)
{
    if (strchr(name, '/'))
        return is_executable(name) ? copy_text(name) : NULL;
    const char *variable = getenv("PATH");
    char *folders = copy_text(variable ? variable : DEFAULT_PATH), *found = NULL;
    for (char *rest = folders, *folder; !found && (folder = strsep(&rest, ":"));) {
        char *path = format_text("%s/%s", *folder ? folder : ".", name);
        found = is_executable(path) ? copy_text(path) : NULL;
        free(path);
    }
    free(folders);
    return found;
}

char *executable_interpreter(const char *path)
{
    char start[SHEBANG_BYTES + 1] = "";
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return NULL;
    ssize_t bytes = read(file, start, SHEBANG_BYTES);
    close(file);
    if (bytes < 0)
        return NULL;
    char *line = start + 2 + strspn(start + 2, " \t");
    if (strncmp(start, "#!", 2) == 0 && *line && *line != '\n')
        return format_text("%.*s", (int)strcspn(line, "\n"), line);
    /* execvp hands text that names no interpreter to the shell. */
    bool is_text = strlen(start) == (size_t)bytes && memcmp(start, ELFMAG, SELFMAG) != 0;
    return is_text ? copy_text("/bin/sh") : NULL;
}

static bool read_at(int file, uint64_t position, void *to, size_t bytes)
{
    return position <= INT64_MAX && pread(file, to, bytes, (off_t)position) == (ssize_t)bytes;
}

/* Leaves `loader` empty if the program names none. False if the file is damaged. */
static bool read_loader(int file, const Elf64_Ehdr *header, char loader[PATH_MAX])
{
    Elf64_Phdr segment;
    for (size_t i = 0; i < header->e_phnum; i++) {
        if (!read_at(file, header->e_phoff + i * sizeof segment, &segment, sizeof segment))
            return false;
        if (segment.p_type == PT_INTERP)
            return segment.p_filesz < PATH_MAX &&
                   read_at(file, segment.p_offset, loader, segment.p_filesz);
    }
    return header->e_phnum;
}

static const char *machine_name(const Elf64_Ehdr *header)
{
    bool is_big_endian = header->e_ident[EI_DATA] == ELFDATA2MSB;
    switch (is_big_endian ? be16toh(header->e_machine) : header->e_machine) {
    case EM_X86_64:
        return header->e_ident[EI_CLASS] == ELFCLASS64 ? "x86-64" : "32-bit x86";
    case EM_386:
        return "32-bit x86";
    case EM_AARCH64:
        return "aarch64";
    case EM_ARM:
        return "32-bit ARM";
    case EM_PPC64:
        return "POWER";
    default:
        return "another processor";
    }
}

/* Under any of its names: a link may stand for it. */
static bool is_glibc_loader(const char *loader)
{
    char *real = realpath(loader, NULL);
    bool is_glibc =
        strcmp(basename(loader), LD_SO) == 0 || (real && strcmp(basename(real), LD_SO) == 0);
    free(real);
    return is_glibc;
}

static struct check check_linking(int file, const char *path)
{
    Elf64_Ehdr header;
    char loader[PATH_MAX] = "";
    bool is_elf =
        read_at(file, 0, &header, sizeof header) && memcmp(header.e_ident, ELFMAG, SELFMAG) == 0;
    if (is_elf && (header.e_machine != OUR_MACHINE || header.e_ident[EI_CLASS] != ELFCLASS64))
        return check_found(GRADE_FAILED, "Build it for the processor that syncprof is built for",
                           "%s is built for %s, so the library does not fit it", path,
                           machine_name(&header));
    if (!is_elf || !read_loader(file, &header, loader))
        return check_found(GRADE_FAILED, NULL, "%s is not a Linux program, or is damaged", path);
    if (!*loader)
        return check_found(GRADE_FAILED,
                           "Link it without -static; programs that it starts can still be profiled",
                           "%s is statically linked, so nothing is preloaded into it", path);
    if (!is_glibc_loader(loader))
        return check_found(GRADE_FAILED, "Build it against glibc",
                           "%s uses another C library than glibc (its loader is %s)", path, loader);
    if (access(loader, X_OK) != 0)
        return check_found(GRADE_FAILED, "Build it for this machine",
                           "%s cannot start without its loader, %s", path, loader);
    return check_passed("%s is dynamically linked against glibc", path);
}

static bool grants_capabilities(const char *path)
{
    struct vfs_ns_cap_data granted = {0};
    return getxattr(path, "security.capability", &granted, sizeof granted) > 0 &&
           ((granted.magic_etc & VFS_CAP_FLAGS_EFFECTIVE) || granted.data[0].permitted ||
            granted.data[1].permitted);
}

/* What would raise this user's privileges, which puts the loader in its secure mode; or NULL. */
static const char *privilege_of(const char *path)
{
    struct stat status;
    struct statvfs disk;
    if (stat(path, &status) != 0 || (statvfs(path, &disk) == 0 && (disk.f_flag & ST_NOSUID)))
        return NULL;
    bool ids_can_change = prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) != 1;
    if (ids_can_change && (status.st_mode & S_ISUID) && status.st_uid != getuid())
        return "is setuid";
    if (ids_can_change && (status.st_mode & S_ISGID) && (status.st_mode & S_IXGRP) &&
        status.st_gid != getgid())
        return "is setgid";
    return getuid() != 0 && grants_capabilities(path) ? "has file capabilities" : NULL;
}

struct check check_executable(const char *path)
{
    const char *privilege = privilege_of(path);
    if (privilege)
        return check_found(GRADE_FAILED, "Profile a plain copy, as cp makes",
                           "%s %s, so the loader ignores LD_PRELOAD", path, privilege);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return check_found(GRADE_WARNING, NULL, "%s cannot be read, so it is not checked: %s", path,
                           strerror(errno));
    struct check check = check_linking(file, path);
    close(file);
    return check;
}
