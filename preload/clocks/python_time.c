#include "preload/clocks/python_time.h"

#include "preload/base/loader.h"
#include "preload/clocks/watch.h"

#include <string.h>

/* CPython's PyMethodDef, and the flags of those that take two pointers. */
typedef void *python_function(void *module, void *arguments);

struct method {
    const char *name;
    python_function *function;
    int flags;
    const char *doc;
};

enum {
    METH_VARARGS = 1,
    METH_NOARGS = 4,
    METH_O = 8,
};

/* No other module of CPython has a function of this name. */
#define LANDMARK "perf_counter_ns"

/* clang-format off */
#define CLOCK_FUNCTIONS(X) \
    X(time) X(time_ns) X(perf_counter) X(perf_counter_ns) X(monotonic) X(monotonic_ns) \
    X(clock_gettime) X(clock_gettime_ns)
/* clang-format on */

#define DEFINE_WRAPPER(name)                                                                       \
    static python_function *original_##name;                                                       \
    static void *wrap_##name(void *module, void *arguments)                                        \
    {                                                                                              \
        watch_enter_python();                                                                      \
        void *result = original_##name(module, arguments);                                         \
        watch_leave_python("time." #name);                                                         \
        return result;                                                                             \
    }
CLOCK_FUNCTIONS(DEFINE_WRAPPER)

static const struct wrapping {
    const char *name;
    python_function *wrapper, **original;
} wrappings[] = {
#define WRAPPING(name) {#name, wrap_##name, &original_##name},
    CLOCK_FUNCTIONS(WRAPPING)};

/* True if the module's file gives all of these bytes, in a segment of this type and these rights.
 */
static bool lies_in(const struct loaded_module *python, uintptr_t address, size_t size,
                    uint32_t type, uint32_t rights)
{
    for (int i = 0; i < python->segment_count; i++) {
        const Elf64_Phdr *segment = &python->segments[i];
        uintptr_t offset = address - (python->bias + segment->p_vaddr);
        if (segment->p_type == type && (segment->p_flags & rights) == rights &&
            offset < segment->p_filesz && size <= segment->p_filesz - offset)
            return true;
    }
    return false;
}

static bool is_method(const struct loaded_module *python, const struct method *method)
{
    return lies_in(python, (uintptr_t)method, sizeof *method, PT_LOAD, PF_R | PF_W) &&
           !lies_in(python, (uintptr_t)method, 1, PT_GNU_RELRO, 0) &&
           lies_in(python, (uintptr_t)method->function, 1, PT_LOAD, PF_X) &&
           lies_in(python, (uintptr_t)method->name, sizeof LANDMARK, PT_LOAD, PF_R);
}

static bool is_named(const struct method *method, const char *name)
{
    return strncmp(method->name, name, sizeof LANDMARK) == 0;
}

static struct method *find_landmark(const struct loaded_module *python, const Elf64_Phdr *data)
{
    uintptr_t start = python->bias + data->p_vaddr;
    uintptr_t step = _Alignof(struct method);
    for (uintptr_t at = (start + step - 1) / step * step;
         at + sizeof(struct method) <= start + data->p_filesz; at += step) {
        struct method *method = (struct method *)at;
        if (method->flags == METH_NOARGS && is_method(python, method) && is_named(method, LANDMARK))
            return method;
    }
    return NULL;
}

static void wrap(struct method *method)
{
    if (method->flags != METH_NOARGS && method->flags != METH_O && method->flags != METH_VARARGS)
        return;
    for (size_t i = 0; i < sizeof wrappings / sizeof *wrappings; i++) {
        if (is_named(method, wrappings[i].name) && !*wrappings[i].original) {
            *wrappings[i].original = method->function;
            method->function = wrappings[i].wrapper;
        }
    }
}

/* Searched for, since asking the interpreter for it would run code that is not yet set up. A table
 * ends with an empty entry, which also keeps it apart from the one before. */
void python_time_wrap(const void *code)
{
    struct loaded_module python;
    if (!loader_module_at(code, &python))
        return;
    struct method *method = NULL;
    for (int i = 0; !method && i < python.segment_count; i++) {
        if (python.segments[i].p_type == PT_LOAD && (python.segments[i].p_flags & PF_W))
            method = find_landmark(&python, &python.segments[i]);
    }
    if (!method)
        return;
    while (is_method(&python, method - 1))
        method--;
    for (; is_method(&python, method); method++)
        wrap(method);
}
