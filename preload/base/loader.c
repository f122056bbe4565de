#include "preload/base/loader.h"

#include <dlfcn.h>
#include <link.h>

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

void *loader_find(void *handle, const char *name, const char *version)
{
    void *address = version ? dlvsym(handle, name, version) : libc_dlsym()(handle, name);
    if (!address)
        dlerror();
    return address;
}

void *loader_hold(const char *library)
{
    void *handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
    if (!handle)
        dlerror();
    return handle;
}

struct module_search {
    uintptr_t address;
    struct loaded_module module;
};

static int holds_address(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    struct module_search *search = data;
    struct loaded_module *module = &search->module;
    *module = (struct loaded_module){UINTPTR_MAX, 0, info->dlpi_name, module->load_order + 1};
    for (int i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD)
            continue;
        uintptr_t start = info->dlpi_addr + segment->p_vaddr;
        if (start < module->start)
            module->start = start;
        module->end = start + segment->p_memsz; /* loadable segments come in address order */
    }
    return search->address >= module->start && search->address < module->end;
}

/* dladdr would also search the module's symbols, which takes milliseconds in libtorch. */
bool loader_module_at(const void *address, struct loaded_module *module)
{
    struct module_search search = {.address = (uintptr_t)address};
    if (!dl_iterate_phdr(holds_address, &search))
        return false;
    *module = search.module;
    return true;
}

bool loader_is_ours(const void *address)
{
    struct loaded_module self;
    return loader_module_at((const void *)loader_is_ours, &self) &&
           (uintptr_t)address >= self.start && (uintptr_t)address < self.end;
}
