#include "analysis/support/files.h"

#include <stdint.h>
#include <sys/stat.h>

bool file_set_add(struct file_set *set, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return true;
    const uint64_t identity[] = {status.st_dev, status.st_ino};
    if (map_find(&set->identities, identity, sizeof identity))
        return false;
    map_add(&set->identities, identity, sizeof identity, 0);
    return true;
}

void file_set_clear(struct file_set *set)
{
    map_clear(&set->identities, NULL);
}
