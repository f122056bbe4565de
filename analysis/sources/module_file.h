/* The file of a module that a trace names, if it is still the one that ran. */
#ifndef SYNCPROF_SOURCES_MODULE_FILE_H
#define SYNCPROF_SOURCES_MODULE_FILE_H

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* From a `module` row. */
struct module_identity {
    char *path, *build_id;
    uint64_t bytes, modified_ns; /* if it has no build id */
};

/* Why a site has no line. */
enum obstacle {
    NO_OBSTACLE,
    NO_DEBUG_INFO,
    STRIPPED,
    MISSING,
    REBUILT,
    NO_ADDR2LINE,
    ADDR2LINE_FAILED,
    OBSTACLE_COUNT
};

struct module_file {
    int descriptor;
    Elf64_Ehdr header;
    Elf64_Phdr *segments;
    bool has_symbols;
};

/* To be closed only if it gives NO_OBSTACLE. */
enum obstacle module_file_open(struct module_file *file, const struct module_identity *identity);
void module_file_close(struct module_file *file);

/* False unless it read them all. */
bool module_file_read(const struct module_file *file, uint64_t position, void *to, size_t bytes);
bool module_file_has_code(const struct module_file *file, uint64_t offset);
/* Where the call instruction that ends at `offset` goes, or 0 if that is not in the instruction. */
uint64_t module_file_callee(const struct module_file *file, uint64_t offset);

#endif
