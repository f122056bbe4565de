#include "preload/sites/pages.h"

#include "preload/sites/tuning.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

void *pages_map(size_t bytes)
{
    void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return pages == MAP_FAILED ? NULL : pages;
}

void pages_unmap(void *pages, size_t bytes)
{
    if (pages)
        munmap(pages, bytes);
}

void *pages_keep(size_t bytes)
{
    static char *_Atomic kept;
    static atomic_size_t used;
    if (!kept) {
        char *none = NULL;
        char *pages = pages_map(SITE_MEMORY_BYTES);
        if (!atomic_compare_exchange_strong(&kept, &none, pages))
            pages_unmap(pages, SITE_MEMORY_BYTES);
    }
    bytes = (bytes + sizeof(void *) - 1) / sizeof(void *) * sizeof(void *);
    size_t start = atomic_fetch_add(&used, bytes);
    return kept && start + bytes <= SITE_MEMORY_BYTES ? kept + start : NULL;
}

const char *pages_keep_text(const char *text)
{
    size_t bytes = strlen(text) + 1;
    char *copy = pages_keep(bytes);
    return copy ? memcpy(copy, text, bytes) : NULL;
}
