/* The executable and libraries that code lies in, and whose each is. A record is kept for good.
 * Any thread, but never under a lock of ours. */
#ifndef SYNCPROF_MODULES_H
#define SYNCPROF_MODULES_H

#include "preload/sites/elf_image.h"

#include <stdatomic.h>

enum module_owner {
    MODULE_OURS,
    MODULE_LANGUAGE, /* libc or the C++ library */
    MODULE_CUDA,     /* the driver or the runtime */
    MODULE_LIBRARY,
    MODULE_USERS,
};

struct module {
    uintptr_t start, end, bias;
    enum module_owner owner;
    bool has_interpreter;
    bool is_program;
    struct module *next;
    uint64_t identity;
    const char *path;
    char build_id[BUILD_ID_TEXT_BYTES];
    int64_t file_bytes, modified_ns; /* tell a rebuilt file that has no build id */
    unsigned number;                 /* the writer's, as is the next */
    long edition;
};

/* Rises when modules_check_unloads finds that an address may have changed its meaning. */
extern _Atomic uint64_t modules_generation;
/* False while there is nothing that an unload could spoil. Not atomic: TSan would instrument that.
 */
extern volatile bool modules_are_known;

/* Looks at the executable. True if that is python itself, and then `interpreter` has been sought.
 */
bool modules_start(void);

/* NULL for code that is in no module, and when memory has run out. It is as safe in a signal
 * handler as loader_library_at, which the other functions here are not. */
struct module *module_at(uintptr_t address);
/* After a dlclose. */
void modules_check_unloads(void);

#endif
