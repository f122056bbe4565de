#include "analysis/launcher/aside.h"

#include "analysis/support/memory.h"
#include "analysis/support/message.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

bool make_folder(const char *folder)
{
    char *path = format_text("%s/", folder);
    bool made = true;
    for (char *slash = path; made && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        struct stat status;
        if (mkdir(path, 0777) != 0) {
            int error = errno == EEXIST ? ENOTDIR : errno;
            made = stat(path, &status) == 0 && S_ISDIR(status.st_mode);
            if (!made)
                message("cannot make the folder %s: %s", path, strerror(error));
        }
        *slash = '/';
    }
    free(path);
    return made;
}

bool move_aside(const char *path, const char *folder_name)
{
    const char *name = basename(path);
    char *folder = format_text("%.*s%s", (int)(name - path), path, folder_name);
    char *target = format_text("%s/%s", folder, name);
    struct stat status;
    for (unsigned number = 2; lstat(target, &status) == 0; number++) {
        free(target);
        target = format_text("%s/%u-%s", folder, number, name);
    }
    bool moved = make_folder(folder);
    if (moved && !(moved = rename(path, target) == 0))
        message("cannot move %s to %s: %s", path, folder, strerror(errno));
    free(target);
    free(folder);
    return moved;
}
