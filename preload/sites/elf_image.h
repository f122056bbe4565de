/* Reads what a loaded module says about itself. Unlike dlsym, it finds RTLD_LOCAL libraries, takes
 * no lock, allocates nothing and leaves dlerror alone. Any thread, while the module is loaded. */
#ifndef SYNCPROF_ELF_IMAGE_H
#define SYNCPROF_ELF_IMAGE_H

#include "preload/base/loader.h"

/* SHA-256 in hex. A longer id is left out. */
#define BUILD_ID_TEXT_BYTES (2 * 32 + 1)

/* The address of something that the module itself exports, or NULL. */
void *image_symbol(const struct loaded_module *module, const char *name);

/* Whether an entry of its table of symbols has no version. */
bool image_is_unversioned(const struct loaded_module *module, const Elf64_Sym *symbol);

/* In hex; empty if it has none. */
void image_build_id(const struct loaded_module *module, char text[BUILD_ID_TEXT_BYTES]);

#endif
