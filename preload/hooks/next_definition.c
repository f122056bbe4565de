#include "preload/hooks/next_definition.h"

#include "preload/base/cache_line.h"
#include "preload/base/loader.h"
#include "preload/sites/elf_image.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>

/* Generated code belongs to no module, so it is remembered by the page. */
#define PAGE_BYTES 4096

READ_MOSTLY struct calling_module *_Atomic calling_modules;

static void *find_exactly(void *handle, const char *symbol, const char *version)
{
    void *address = loader_find(handle, symbol, version);
    return address && !loader_is_ours(address) ? address : NULL;
}

static int load_order(const void *address)
{
    struct loaded_module module;
    return loader_module_at(address, &module) ? module.load_order : 0;
}

/* Not one that has had its turn: in front of us, or the caller that is passing the call on. */
static bool is_unversioned_and_next(const void *address, const void *caller)
{
    struct loaded_module module;
    void *symbol = NULL;
    return loader_module_at(address, &module) && module.load_order != load_order(caller) &&
           module.load_order > load_order((const void *)load_order) &&
           dladdr1(address, &(Dl_info){0}, &symbol, RTLD_DL_SYMENT) && symbol &&
           image_is_unversioned(&module, symbol);
}

/* Binding takes a definition with no version for any, as another preload's is; dlvsym does not. */
static void *find_other(void *handle, const void *caller, const char *symbol, const char *version)
{
    void *exact = find_exactly(handle, symbol, version);
    void *first = version ? find_exactly(handle, symbol, NULL) : NULL;
    return first && first != exact && is_unversioned_and_next(first, caller) ? first : exact;
}

/* NULL for the program itself, whose scope is the global one, and for generated code. */
static void *hold_module_at(const void *address)
{
    struct loaded_module module;
    return loader_module_at(address, &module) && *module.path ? loader_hold(module.path) : NULL;
}

static void let_go(void *handle)
{
    if (handle)
        dlclose(handle);
}

static void *find_in_scope(void *caller_handle, const void *caller, const char *symbol,
                           const char *version)
{
    void *global = find_other(RTLD_NEXT, caller, symbol, version);
    void *local = caller_handle ? find_other(caller_handle, caller, symbol, version) : NULL;
    if (!global || !local || global == local)
        return global ? global : local;
    /* The loader prefers the global one, but only if it was there when the caller was bound. */
    return load_order(global) <= load_order(local) ? global : local;
}

void *definition_in_scope(const void *caller, const char *symbol, const char *version)
{
    void *caller_handle = hold_module_at(caller);
    void *address = find_in_scope(caller_handle, caller, symbol, version);
    let_go(caller_handle);
    return address;
}

static void look_up_set(struct calling_module *module, const void *caller)
{
    const struct symbol_set *set = module->set;
    void *caller_handle = hold_module_at(caller);
    /* The return address misleads after a tail call, so the library by its usual name will do. */
    void *usual = loader_hold(set->version ? set->version : DRIVER_LIBRARY);
    struct loaded_module provider = {0};
    for (int i = 0; i < set->count; i++) {
        void *address = find_in_scope(caller_handle, caller, set->symbols[i], set->version);
        if (!address && usual)
            address = find_exactly(usual, set->symbols[i], set->version);
        module->definitions[i] = (cuda_function *)address;
        bool held = (uintptr_t)address >= provider.start && (uintptr_t)address < provider.end;
        if (address && !held && loader_module_at(address, &provider))
            loader_hold(provider.path); /* this table outlives the program's dlclose */
    }
    let_go(usual);
    let_go(caller_handle);
}

/* Kept only if it has the function wanted: otherwise the library may yet be loaded. */
SELDOM static cuda_function *add_caller(const void *caller, const struct symbol_set *set, int index)
{
    struct calling_module *module = malloc(sizeof *module + (size_t)set->count * sizeof(void *));
    if (!module)
        return (cuda_function *)definition_in_scope(caller, set->symbols[index], set->version);
    uintptr_t page = (uintptr_t)caller / PAGE_BYTES * PAGE_BYTES;
    struct loaded_module found = {.start = page, .end = page + PAGE_BYTES};
    loader_module_at(caller, &found);
    *module = (struct calling_module){.start = found.start, .end = found.end, .set = set};
    look_up_set(module, caller);
    cuda_function *definition = module->definitions[index];
    if (!definition) {
        free(module);
        return NULL;
    }
    module->next = calling_modules;
    while (!atomic_compare_exchange_weak(&calling_modules, &module->next, module))
        continue;
    return definition;
}

cuda_function *next_definition(const void *caller, const struct symbol_set *set, int index)
{
    cuda_function *known = known_definition(caller, set, index);
    if (known)
        return known;
    int saved_errno = errno;
    cuda_function *definition = add_caller(caller, set, index);
    errno = saved_errno;
    return definition;
}
