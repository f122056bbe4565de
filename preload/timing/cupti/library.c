#include "preload/timing/cupti/library.h"

#include "format/cupti_library.h"
#include "preload/base/loader.h"
#include "preload/gpu/driver.h"

#include <string.h>

struct cupti cupti;

static char problem[2 * NAME_MAX];

/* A wheel may have added a hash to the name. */
static bool is_cupti(const struct loaded_module *module, void *path)
{
    if (strncmp(basename(module->path), "libcupti", strlen("libcupti")) != 0)
        return false;
    snprintf(path, PATH_MAX, "%s", module->path);
    return true;
}

static bool is_in_packages(const struct loaded_module *module, void *folder)
{
    const char *end = strstr(module->path, "-packages/");
    if (end)
        snprintf(folder, PATH_MAX, "%.*s-packages", (int)(end - module->path), module->path);
    return end;
}

static bool take(const char *path, void *unused)
{
    (void)unused;
    void *library = loader_open(path);
    if (!library)
        return false;
    bool is_whole = true;
#define LOOK_UP(member, symbol, parameters)                                                        \
    is_whole &= (*(void **)&cupti.member = loader_find(library, symbol, NULL)) != NULL;
    CUPTI_FUNCTIONS(LOOK_UP)
    if (!is_whole || cupti.get_version(&cupti.version) || !cupti_version_is_known(cupti.version)) {
        snprintf(problem, sizeof problem, "%.*s is not CUPTI %d or %d", NAME_MAX, path,
                 OLDEST_CUPTI_MAJOR, NEWEST_CUPTI_MAJOR);
        return false;
    }
    struct loaded_module module = {.path = path};
    loader_module_at((const void *)cupti.get_version, &module);
    snprintf(cupti.path, sizeof cupti.path, "%s", module.path);
    return true;
}

/* Two copies in one process would compete for the driver, so one that is loaded is the only choice.
 */
const char *cupti_load(void)
{
    static char path[PATH_MAX];
    bool is_found = false;
    if (loader_find_module(is_cupti, path))
        is_found = take(path, NULL);
    else
        is_found = cupti_find(loader_find_module(is_in_packages, path) ? path : NULL,
                              driver.version / 1000, take, NULL);
    const char *chosen = secure_getenv(CUPTI_VARIABLE);
    if (!*problem && chosen && *chosen)
        snprintf(problem, sizeof problem, CUPTI_VARIABLE "=%.*s cannot be loaded", NAME_MAX,
                 chosen);
    return is_found ? NULL : *problem ? problem : "CUPTI was not found: " CUPTI_REMEDY;
}
