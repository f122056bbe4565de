#include "preload/hooks/next_definition.h"

#include "preload/base/loader.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>

/* Generated code belongs to no module, so it is remembered by the page. */
#define PAGE_BYTES 4096

struct calling_module {
    struct calling_module *next;
    uintptr_t start, end;
    cuda_function *_Atomic definitions[DEFINITION_SLOTS];
};

static struct calling_module *_Atomic callers;

static void *unless_ours(void *address)
{
    return address && !loader_is_ours(address) ? address : NULL;
}

static void *find_through(const char *library, const char *symbol, const char *version)
{
    void *handle = loader_hold(library);
    if (!handle)
        return NULL;
    void *address = loader_find(handle, symbol, version);
    dlclose(handle);
    return unless_ours(address);
}

static int load_order(const void *address)
{
    struct loaded_module module;
    return loader_module_at(address, &module) ? module.load_order : 0;
}

void *definition_in_scope(const void *caller, const char *symbol, const char *version)
{
    void *global = unless_ours(loader_find(RTLD_NEXT, symbol, version));
    struct loaded_module module;
    void *local = NULL;
    if (loader_module_at(caller, &module) && *module.path)
        local = find_through(module.path, symbol, version);
    if (!global || !local)
        return global ? global : local;
    /* The loader prefers the global one, but only if it was there when the caller was bound. */
    return load_order(global) <= load_order(local) ? global : local;
}

/* The return address misleads after a tail call, so fall back on the library by its usual name. */
static cuda_function *look_up(const void *caller, const char *symbol, const char *version)
{
    void *address = definition_in_scope(caller, symbol, version);
    if (!address)
        address = find_through(version ? version : DRIVER_LIBRARY, symbol, version);
    struct loaded_module provider;
    if (address && loader_module_at(address, &provider))
        loader_hold(provider.path); /* the cache outlives the program's dlclose */
    return (cuda_function *)address;
}

static struct calling_module *add_caller(const void *caller)
{
    uintptr_t page = (uintptr_t)caller / PAGE_BYTES * PAGE_BYTES;
    struct loaded_module found = {.start = page, .end = page + PAGE_BYTES};
    loader_module_at(caller, &found);
    struct calling_module *module = calloc(1, sizeof *module);
    if (!module)
        return NULL;
    module->start = found.start;
    module->end = found.end;
    module->next = callers;
    while (!atomic_compare_exchange_weak(&callers, &module->next, module))
        continue;
    return module;
}

cuda_function *next_definition(const void *caller, int slot, const char *symbol,
                               const char *version)
{
    struct calling_module *module = callers;
    while (module && ((uintptr_t)caller < module->start || (uintptr_t)caller >= module->end))
        module = module->next;
    cuda_function *definition = module ? module->definitions[slot] : NULL;
    if (definition)
        return definition;

    int saved_errno = errno;
    definition = look_up(caller, symbol, version);
    if (module || (module = add_caller(caller)))
        module->definitions[slot] = definition;
    errno = saved_errno;
    return definition;
}
