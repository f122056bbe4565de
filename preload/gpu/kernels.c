#include "preload/gpu/kernels.h"

static struct handle_table handles;
READ_MOSTLY static atomic_uint generation = 1;

static pthread_mutex_t names_lock = PTHREAD_MUTEX_INITIALIZER;
static struct kernel *kernels;
static size_t name_bytes;

static struct kernel *add_kernel(const char *mangled, size_t length)
{
    size_t size = sizeof(struct kernel) + length + 1;
    struct kernel *kernel = name_bytes + size > MAX_KERNEL_NAME_BYTES ? NULL : calloc(1, size);
    if (!kernel)
        return NULL;
    kernel->serial = HASH_COUNT(kernels);
    memcpy(kernel->mangled, mangled, length + 1);
    HASH_ADD_KEYPTR(hh, kernels, kernel->mangled, (unsigned)length, kernel);
    if (!kernel->hh.tbl) {
        free(kernel);
        return NULL;
    }
    name_bytes += size;
    return kernel;
}

struct kernel *kernel_named(const char *mangled)
{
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

static struct kernel_handle *entry_for(void *handle)
{
    return handle ? handle_table_entry(&handles, handle, sizeof(struct kernel_handle)) : NULL;
}

static void set_kernel(struct kernel_handle *entry, struct kernel *kernel)
{
    struct kernel *previous = atomic_exchange(&entry->kernel, kernel);
    if (previous && previous != kernel) {
        entry->launched_in.bits = entry->looked_up_in.bits = 0;
        entry->unrecorded_below = 0;
    }
}

SELDOM static void ask_name(struct kernel_handle *entry, void *handle)
{
    unsigned current = generation;
    const char *mangled = NULL;
    bool named = driver.function_get_name(&mangled, handle) == CUDA_SUCCESS ||
                 driver.kernel_get_name(&mangled, handle) == CUDA_SUCCESS;
    set_kernel(entry, named && mangled ? kernel_named(mangled) : NULL);
    if (named)
        entry->named_in_generation = current;
}

struct kernel_handle *kernel_handle_for(void *handle)
{
    struct kernel_handle *entry = entry_for(handle);
    if (entry && entry->named_in_generation != generation && driver_names_handles())
        ask_name(entry, handle);
    return entry;
}

static uint64_t bit_of(unsigned serial)
{
    return UINT64_C(1) << (serial % 64);
}

bool context_set_has(const struct context_set *set, const struct context *context)
{
    return context->serial < set->serial_limit && (set->bits & bit_of(context->serial));
}

void context_set_add(struct context_set *set, const struct context *context)
{
    for (unsigned serial = set->serial_limit; serial <= context->serial; serial++) {
        set->bits &= ~bit_of(serial);
        set->serial_limit = serial + 1;
    }
    set->bits |= bit_of(context->serial);
}

bool kernel_was_launched_in(const struct kernel_handle *kernel, const struct context *context)
{
    return context_set_has(&kernel->launched_in, context) ||
           context->serial < kernel->unrecorded_below;
}

void kernel_note_unrecorded_launch(void *handle)
{
    struct kernel_handle *entry = entry_for(handle);
    unsigned made = contexts_made();
    if (entry && entry->unrecorded_below < made)
        entry->unrecorded_below = made;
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
    struct kernel_handle *entry = driver_names_handles() ? NULL : entry_for(handle);
    if (entry)
        set_kernel(entry, kernel_named(mangled));
}

void kernel_note_alias(void *handle, void *same_as)
{
    struct kernel_handle *entry = driver_names_handles() ? NULL : entry_for(handle);
    struct kernel_handle *original = entry ? entry_for(same_as) : NULL;
    if (original)
        set_kernel(entry, original->kernel);
}

void kernels_doubt_handles(void)
{
    generation++;
}

unsigned kernels_generation(void)
{
    return generation;
}
