#include "preload/gpu/kernels.h"

#include "preload/base/demangler.h"
#include "preload/base/handle_table.h"

struct kernel_entry {
    struct handle_entry entry;
    struct kernel *_Atomic kernel;
    atomic_uint named_in_generation;
};

static struct handle_table handles;
static atomic_uint generation = 1;

static pthread_mutex_t names_lock = PTHREAD_MUTEX_INITIALIZER;
static struct kernel *kernels;
static size_t name_bytes;

static struct kernel *add_kernel(const char *mangled, size_t length)
{
    size_t size = sizeof(struct kernel) + length + 1;
    struct kernel *kernel = name_bytes + size > MAX_KERNEL_NAME_BYTES ? NULL : calloc(1, size);
    if (!kernel)
        return NULL;
    memcpy(kernel->mangled, mangled, length + 1);
    HASH_ADD_KEYPTR(hh, kernels, kernel->mangled, (unsigned)length, kernel);
    if (!kernel->hh.tbl) {
        free(kernel);
        return NULL;
    }
    name_bytes += size;
    return kernel;
}

static struct kernel *kernel_named(const char *mangled)
{
    demangler_find();
    size_t length = strlen(mangled);
    struct kernel *kernel = NULL;
    pthread_mutex_lock(&names_lock);
    HASH_FIND(hh, kernels, mangled, (unsigned)length, kernel);
    if (!kernel)
        kernel = add_kernel(mangled, length);
    pthread_mutex_unlock(&names_lock);
    return kernel;
}

static bool driver_names_handles(void)
{
    return driver.function_get_name && driver.kernel_get_name;
}

static struct kernel_entry *entry_for(void *handle)
{
    return handle ? handle_table_entry(&handles, handle, sizeof(struct kernel_entry)) : NULL;
}

struct kernel *kernel_for(void *handle)
{
    struct kernel_entry *entry = entry_for(handle);
    if (!entry)
        return NULL;
    unsigned current = generation;
    if (entry->named_in_generation != current && driver_names_handles()) {
        const char *mangled = NULL;
        bool named = driver.function_get_name(&mangled, handle) == CUDA_SUCCESS ||
                     driver.kernel_get_name(&mangled, handle) == CUDA_SUCCESS;
        if (!named || !mangled)
            return NULL;
        entry->kernel = kernel_named(mangled);
        entry->named_in_generation = current;
    }
    return entry->kernel;
}

static uint64_t bit_of(const struct context *context)
{
    return UINT64_C(1) << (context->serial % 64);
}

bool kernel_is_new_to(const struct kernel *kernel, const struct context *context)
{
    return !(kernel->launched_in & bit_of(context));
}

void kernel_mark_launched(struct kernel *kernel, const struct context *context)
{
    kernel->launched_in |= bit_of(context);
}

void kernel_load(void *handle)
{
    const char *mangled = NULL;
    if (!driver.function_load || !driver_names_handles() || !driver.kernel_get_function)
        return;
    if (driver.function_get_name(&mangled, handle) == CUDA_SUCCESS ||
        driver.kernel_get_function(&handle, handle) == CUDA_SUCCESS)
        driver.function_load(handle);
}

void kernel_note_name(void *handle, const char *mangled)
{
    struct kernel_entry *entry = driver_names_handles() ? NULL : entry_for(handle);
    if (entry)
        entry->kernel = kernel_named(mangled);
}

void kernel_note_alias(void *handle, void *same_as)
{
    struct kernel_entry *entry = driver_names_handles() ? NULL : entry_for(handle);
    if (entry)
        entry->kernel = kernel_for(same_as);
}

void kernels_doubt_handles(void)
{
    generation++;
}
