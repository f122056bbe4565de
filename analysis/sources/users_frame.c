#include "analysis/sources/users_frame.h"

#include "analysis/support/containers.h"

#include <ctype.h>

#define NAME_BYTES 512

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static bool is_header(const char *path)
{
    static const char *const endings[] = {".h",   ".hh",  ".hpp", ".hxx", ".cuh",
                                          ".inl", ".inc", ".ipp", ".tcc"};
    const char *dot = strrchr(path, '.');
    for (size_t i = 0; dot && i < COUNT_OF(endings); i++)
        if (strcmp(dot, endings[i]) == 0)
            return true;
    return !dot || strchr(dot, '/');
}

static bool is_library_file(const char *path)
{
    static const char *const anywhere[] = {"/site-packages/", "/dist-packages/", "/sysdeps/",
                                           "/libstdc++-v3/"};
    static const char *const of_headers[] = {
        "/usr/include/",     "/usr/lib/",       "/usr/local/include/",
        "/include/c++/",     "-linux/include/", "/include/crt/",
        "/include/cuda/",    "/cuda_runtime",   "/cccl/",
        "/thrust/",          "/cub/",           "/nvtx3/",
        "/include/cutlass/", "/include/ATen/",  "/include/c10/",
        "/include/torch/"};
    for (size_t i = 0; i < COUNT_OF(anywhere); i++)
        if (strstr(path, anywhere[i]))
            return true;
    for (size_t i = 0; i < COUNT_OF(of_headers) && is_header(path); i++)
        if (strstr(path, of_headers[i]))
            return true;
    return false;
}

/* `ns::f` of `void ns::f<int>(int*)`. */
static void bare_name(const char *function, char name[NAME_BYTES])
{
    static const char anonymous[] = "(anonymous namespace)::";
    size_t length = 0;
    for (int depth = 0; *function && length < NAME_BYTES - 1; function++) {
        if (starts_with(function, anonymous))
            function += strlen(anonymous) - 1;
        else if (*function == '<' || *function == '>')
            depth += *function == '<' ? 1 : -1;
        else if (depth <= 0 && *function == '(')
            break;
        else if (depth <= 0 && *function == ' ')
            length = 0;
        else if (depth <= 0)
            name[length++] = *function;
    }
    name[length] = '\0';
}

/* A C function of a CUDA library that was linked statically. All that it calls is its own. */
static bool is_cuda_entry(const struct location *location)
{
    static const char *const families[] = {"cuda",   "__cuda", "cublas",   "cudnn",    "cufft",
                                           "curand", "nccl",   "cusolver", "cusparse", "cutensor"};
    const char *name = location->function;
    for (size_t i = 0; i < COUNT_OF(families) && !location->line && !strchr(name, '('); i++)
        if (starts_with(name, families[i]) && isupper((unsigned char)name[strlen(families[i])]))
            return true;
    return false;
}

static bool is_library_function(const char *function)
{
    static const char *const starts[] = {
        "libcudart_static_", "__cuda",        "cudart::", "cudaLaunch", "cudaMalloc", "cudaMemcpy",
        "cudaEventCreate",   "cudaHostAlloc", "thrust::", "cub::",      "cuda::",     "std::",
        "__gnu_cxx::",       "at::",          "c10::",    "torch::",    "__libc_"};
    char name[NAME_BYTES];
    bare_name(function, name);
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (starts_with(name, starts[i]))
            return true;
    return !*function || strcmp(name, "_start") == 0;
}

static bool is_library(const struct location *location)
{
    return strstr(location->function, "__device_stub_") ||
           (location->line ? is_library_file(location->path)
                           : is_library_function(location->function));
}

/* nvcc turns `k<<<>>>()` into a call of a host function `k`, which it places at the kernel's
 * definition. That calls these stubs, which call cudart. */
static bool is_stub(const struct location *location)
{
    return strstr(location->path, ".cudafe1.stub.c") ||
           strstr(location->function, "__device_stub__Z") ||
           strstr(location->function, "__wrapper__device_stub_");
}

/* Whether a mangled name starts with each part of the function's own, in order. */
static bool mangles(const char *mangled, const char *function)
{
    char name[NAME_BYTES];
    bare_name(function, name);
    const char *rest = strstr(mangled, "_Z");
    if (!rest)
        return strcmp(mangled, name) == 0;
    rest += strlen("_Z");
    char *parts = name;
    for (const char *part; (part = strsep(&parts, ":"));) {
        while (*part) {
            char *text = NULL;
            rest += strspn(rest, "NL");
            size_t length = isdigit((unsigned char)*rest) ? strtoul(rest, &text, 10) : 0;
            if (!length || strnlen(text, length) < length)
                return false;
            rest = text + length;
            if (length == strlen(part) && strncmp(text, part, length) == 0)
                break;
            if (!starts_with(text, "_GLOBAL__N") && !starts_with(text, "_INTERNAL_"))
                return false;
        }
    }
    return *name;
}

static bool is_kernel(const char *function, const struct map *kernels)
{
    for (const char *mangled = map_first(kernels); mangled; mangled = map_next(mangled))
        if (mangles(mangled, function))
            return true;
    return false;
}

static const struct location *outermost(const struct address *address)
{
    return &address->locations[address->count - 1];
}

struct search {
    const struct map *kernels;
    const char *stub;   /* the name of the one that was passed last, until its caller is */
    bool may_be_kernel; /* nothing but cudart has been passed */
};

/* GNU addr2line misnames a static function that was inlined, so `k` is known by what it calls: only
 * it calls the stubs. It may also be missing from the stack, having jumped to them. */
static bool is_host_function(const struct search *search, const struct resolved_frame *frame,
                             size_t index)
{
    const struct location *location = &frame->address->locations[index];
    if (!search->stub)
        return !location->line && search->may_be_kernel &&
               is_kernel(location->function, search->kernels);
    if (index > 0)
        return is_stub(location - 1);
    if (location != outermost(frame->address) && frame->callee)
        return is_stub(outermost(frame->callee));
    return mangles(search->stub, location->function);
}

/* The innermost of the user's locations that is not in a header, else the innermost. */
static const struct location *best_in_frame(struct search *search,
                                            const struct resolved_frame *frame)
{
    const struct location *best = NULL;
    for (size_t i = 0; i < frame->address->count; i++) {
        const struct location *location = &frame->address->locations[i];
        if (is_stub(location)) {
            bool has_name = strstr(location->function, "__device_stub__Z");
            search->stub = has_name || !search->stub ? location->function : search->stub;
            continue;
        }
        bool is_host =
            (search->stub || !is_library(location)) && is_host_function(search, frame, i);
        search->may_be_kernel &= !is_host && !search->stub;
        search->stub = NULL;
        if (is_host || is_library(location))
            continue;
        if (!location->line || !is_header(location->path))
            return location;
        best = best ? best : location;
    }
    return best;
}

const struct location *users_location(const struct resolved_stack *stack, const struct map *kernels)
{
    struct search search = {.kernels = kernels};
    size_t first = 0;
    for (size_t i = 0; i < stack->count; i++) {
        const struct location *location = outermost(stack->frames[i].address);
        first = is_cuda_entry(location) ? i + 1 : first;
    }
    search.may_be_kernel =
        !first || strstr(outermost(stack->frames[first - 1].address)->function, "LaunchKernel");
    const struct location *in_header = NULL;
    for (size_t i = first; i < stack->count; i++) {
        const struct location *location = best_in_frame(&search, &stack->frames[i]);
        /* A stopwatch in a header is the same line for all that it times. */
        if (location && stack->reads_clock && location->line && is_header(location->path))
            in_header = in_header ? in_header : location;
        else if (location)
            return in_header && !location->line ? in_header : location;
    }
    return in_header;
}
