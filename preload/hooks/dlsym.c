/* Our dlsym: hands out wrappers for the driver's functions, and is otherwise not there.
 *
 * glibc reads its caller's address to give RTLD_NEXT and RTLD_DEFAULT their meaning, so the entry
 * point must jump on, not call. C cannot promise a tail jump; these few instructions ask
 * dlsym_route where to go and jump there with the stack as they found it. */
#include "preload/base/loader.h"
#include "preload/clocks/watch.h"
#include "preload/hooks/driver_wrappers.h"
#include "preload/hooks/next_definition.h"
#include "preload/hooks/profilers.h"
#include "preload/timing/timer.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

/* clang-format off */
__asm__(".pushsection .text\n"
        ".globl dlsym\n"
        ".type dlsym, %function\n"
        ".p2align 4\n"
        "dlsym:\n"
        ".cfi_startproc\n"
#if defined(__x86_64__)
        "  endbr64\n"
        "  mov (%rsp), %rdx\n"
        "  sub $24, %rsp\n"
        ".cfi_adjust_cfa_offset 24\n"
        "  mov %rdi, (%rsp)\n"
        "  mov %rsi, 8(%rsp)\n"
        "  call dlsym_route\n"
        "  mov (%rsp), %rdi\n"
        "  mov 8(%rsp), %rsi\n"
        "  add $24, %rsp\n"
        ".cfi_adjust_cfa_offset -24\n"
        "  jmp *%rax\n"
#else
        "  hint #34\n" /* bti c */
        "  stp x29, x30, [sp, #-32]!\n"
        ".cfi_adjust_cfa_offset 32\n"
        ".cfi_rel_offset x30, 8\n"
        "  stp x0, x1, [sp, #16]\n"
        "  mov x2, x30\n"
        "  bl dlsym_route\n"
        "  mov x16, x0\n"
        "  ldp x0, x1, [sp, #16]\n"
        "  ldp x29, x30, [sp], #32\n"
        ".cfi_adjust_cfa_offset -32\n"
        ".cfi_restore x30\n"
        "  br x16\n"
#endif
        ".cfi_endproc\n"
        ".size dlsym, . - dlsym\n"
        ".popsection\n");
/* clang-format on */

/* Another interposer's, if one was preloaded after us; else glibc's. */
RUNS_BEFORE_INIT static dlsym_function *next_dlsym(void)
{
    static dlsym_function *volatile found;
    if (!found)
        found = (dlsym_function *)libc_dlsym()(RTLD_NEXT, "dlsym");
    return found;
}

/* Fails as dlsym does, and leaves its error for dlerror. */
static void *report_absent(void *handle, const char *name)
{
    (void)handle;
    void *volatile address = libc_dlsym()(RTLD_NEXT, name); /* not a tail call: NEXT after us */
    return address;
}

static void *look_up_and_wrap(void *handle, const char *name)
{
    void *real = next_dlsym()(handle, name);
    if (!real)
        return NULL;
    int saved_errno = errno;
    bool only_ours = loader_is_ours(real) && !loader_find(RTLD_NEXT, name, NULL);
    const struct hook *hook = hook_for_symbol(name);
    if (!hook && !loader_is_ours(real)) /* profilers look CUPTI's functions up as they need them */
        timers_step_aside();
    void *result = only_ours ? report_absent(handle, name) : hook ? wrapper_for(hook, real) : real;
    errno = saved_errno;
    return result;
}

/* These lookups find our exports by themselves. They must not when there is nothing behind them. */
static dlsym_function *route_scope_search(void *handle, const char *name, const void *caller)
{
    int saved_errno = errno;
    bool exists = definition_in_scope(caller, name, NULL) ||
                  (handle == RTLD_DEFAULT && !loader_is_ours(loader_find(handle, name, NULL)));
    errno = saved_errno;
    return exists ? next_dlsym() : report_absent;
}

dlsym_function *dlsym_route(void *handle, const char *name, const void *caller);

/* Allocators call dlsym while they start, so other names meet no malloc, stdio or lock here. */
RUNS_BEFORE_INIT __attribute__((used)) dlsym_function *dlsym_route(void *handle, const char *name,
                                                                   const void *caller)
{
    bool may_be_driver = name[0] == 'c' && name[1] == 'u' && name[2] >= 'A' && name[2] <= 'Z';
    bool may_be_cupti = name[0] == 'c' && name[1] == 'u' && name[2] == 'p';
    if (!(may_be_driver && hook_for_symbol(name)) && !(may_be_cupti && starts_a_profiler(name)))
        return next_dlsym();
    if (handle == RTLD_DEFAULT || handle == RTLD_NEXT)
        return route_scope_search(handle, name, caller);
    if (strncmp(name, "cuGetProcAddress", strlen("cuGetProcAddress")) == 0)
        watch_note_runtime(caller);
    return look_up_and_wrap;
}
