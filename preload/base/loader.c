#include "preload/base/loader.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

#if defined(__x86_64__)
#define FIRST_GLIBC_VERSION "GLIBC_2.2.5"
#elif defined(__aarch64__)
#define FIRST_GLIBC_VERSION "GLIBC_2.17"
#else
#error "syncprof supports x86-64 and aarch64"
#endif

RUNS_BEFORE_INIT dlsym_function *libc_dlsym(void)
{
    static dlsym_function *volatile found; /* not atomic: TSan would instrument that */
    if (!found)
        found = (dlsym_function *)dlvsym(RTLD_NEXT, "dlsym", FIRST_GLIBC_VERSION);
    return found;
}

/* A lookup that succeeds does that. dlerror would too, but it takes the locale's lock to translate
 * its text, and a preloaded ASan can leave that lock so that taking it hangs the program's exit. */
static void forget_error(void)
{
    libc_dlsym()(RTLD_DEFAULT, "dlerror");
}

void *loader_find(void *handle, const char *name, const char *version)
{
    void *address = version ? dlvsym(handle, name, version) : libc_dlsym()(handle, name);
    if (!address)
        forget_error();
    return address;
}

static void *open_quietly(const char *library, int flags)
{
    void *handle = dlopen(library, RTLD_LAZY | flags);
    if (!handle)
        forget_error();
    return handle;
}

void *loader_hold(const char *library)
{
    return open_quietly(library, RTLD_NOLOAD);
}

void *loader_open(const char *library)
{
    return open_quietly(library, RTLD_LOCAL);
}

struct module_search {
    bool (*accept)(const struct loaded_module *module, void *data);
    void *data;
    int offered;
};

static int offer(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    struct module_search *search = data;
    struct loaded_module module = {
        .start = UINTPTR_MAX,
        .path = info->dlpi_name,
        .load_order = ++search->offered,
        .bias = info->dlpi_addr,
        .segments = info->dlpi_phdr,
        .segment_count = info->dlpi_phnum,
    };
    for (int i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
        uintptr_t start = info->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_DYNAMIC)
            module.dynamic = (const Elf64_Dyn *)start;
        if (segment->p_type != PT_LOAD)
            continue;
        if (start < module.start)
            module.start = start;
        module.end = start + segment->p_memsz; /* loadable segments come in address order */
    }
    return search->accept(&module, search->data);
}

bool loader_find_module(bool (*accept)(const struct loaded_module *module, void *data), void *data)
{
    return dl_iterate_phdr(offer, &(struct module_search){.accept = accept, .data = data});
}

static int note_unloads(struct dl_phdr_info *info, size_t size, void *count)
{
    (void)size;
    *(uint64_t *)count = info->dlpi_subs;
    return 1;
}

uint64_t loader_unload_count(void)
{
    uint64_t count = 0;
    dl_iterate_phdr(note_unloads, &count);
    return count;
}

struct address_search {
    uintptr_t address;
    struct loaded_module *found;
};

/* The kernel leaves a gap between the loader's own segments, of 2 MiB in an older glibc, and other
 * libraries come to lie in it. */
static bool is_in_a_segment(const struct loaded_module *module, uintptr_t address)
{
    for (int i = 0; i < module->segment_count; i++) {
        const Elf64_Phdr *segment = &module->segments[i];
        if (segment->p_type == PT_LOAD &&
            address - (module->bias + segment->p_vaddr) < segment->p_memsz)
            return true;
    }
    return false;
}

static bool holds_address(const struct loaded_module *module, void *data)
{
    struct address_search *search = data;
    if (!is_in_a_segment(module, search->address))
        return false;
    *search->found = *module;
    return true;
}

/* dladdr would also search the module's symbols, which takes milliseconds in libtorch. */
bool loader_module_at(const void *address, struct loaded_module *module)
{
    return loader_find_module(holds_address, &(struct address_search){(uintptr_t)address, module});
}

bool loader_is_ours(const void *address)
{
    struct loaded_module self;
    return loader_module_at((const void *)loader_is_ours, &self) &&
           (uintptr_t)address >= self.start && (uintptr_t)address < self.end;
}

/* glibc's dl_find_object, which older headers lack. */
struct found_object {
    uint64_t flags;
    uintptr_t start, end;
    const struct link_map *map;
    const void *frame_index;
    uint64_t reserved[7];
};

__attribute__((weak)) int find_object(const void *address,
                                      struct found_object *found) __asm__("_dl_find_object");

bool loader_has_lock_free_search(void)
{
    return find_object;
}

static void find_segments(struct loaded_module *module)
{
    enum {
        SMALLEST_PAGE_BYTES = 4096
    };
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)module->start;
    if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
        header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr) > SMALLEST_PAGE_BYTES)
        return;
    module->segments = (const Elf64_Phdr *)(module->start + header->e_phoff);
    module->segment_count = header->e_phnum;
}

bool loader_library_at(const void *address, struct loaded_module *module)
{
    struct found_object found;
    if (!find_object)
        return loader_module_at(address, module);
    if (find_object(address, &found))
        return false;
    *module = (struct loaded_module){
        .start = found.start,
        .end = found.end,
        .path = found.map->l_name,
        .bias = found.map->l_addr,
        .dynamic = found.map->l_ld,
    };
    find_segments(module);
    return true;
}

const void *loader_frame_index(const void *address)
{
    struct found_object found;
    if (find_object)
        return find_object(address, &found) ? NULL : found.frame_index;
    struct loaded_module module = {0};
    loader_module_at(address, &module);
    for (int i = 0; i < module.segment_count; i++) {
        if (module.segments[i].p_type == PT_GNU_EH_FRAME)
            return (const void *)(module.bias + module.segments[i].p_vaddr);
    }
    return NULL;
}
