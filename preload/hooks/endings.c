/* Our _exit and exec, the orderly ways for a program to end that run no exit handler. Python ends
 * its forked workers with one, and launchers become their programs with the other. And our
 * kill, with which it ends a pool's workers.
 *
 * In a process with no trace of its own the first two only pass the call on, so all stay fit for a
 * signal handler and for the child of a vfork. */
#include "preload/base/loader.h"
#include "preload/hooks/forward.h"
#include "preload/session/doorbell.h"
#include "preload/session/session.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* clang-format off */
#define NEXT_FUNCTIONS(X) \
    X(_exit) X(execv) X(execve) X(execvp) X(execvpe) X(fexecve) X(execveat) X(kill) X(killpg)
/* clang-format on */

/* NOLINTNEXTLINE(readability-redundant-declaration): older headers lack it */
EXPORTED int execveat(int folder, const char *path, char *const argv[], char *const envp[],
                      int flags);

#define MEMBER(name) __typeof__(name) *volatile name; /* NOLINT(bugprone-macro-parentheses) */
static struct {
    NEXT_FUNCTIONS(MEMBER)
} next;

/* Ahead of need, since a lookup is fit for neither of those. */
RUNS_BEFORE_INIT __attribute__((constructor)) static void find_next(void)
{
#define FIND(name) next.name = (__typeof__(name) *)loader_find(RTLD_NEXT, #name, NULL);
    int saved_errno = errno;
    NEXT_FUNCTIONS(FIND)
    errno = saved_errno;
}

/* Another library's constructor can run before ours. */
#define NEXT(name) (next._exit ? next.name : (find_next(), next.name))

EXPORTED void _exit(int status)
{
    session_end_now();
    NEXT(_exit)(status);
    abort();
}

EXPORTED void _Exit(int status)
{
    _exit(status);
}

/* Of a group, only its leader is known by the number. */
static void before_signal(pid_t pid, int number)
{
    if ((number == SIGTERM || number == SIGKILL) && pid > 1 && pid != getpid())
        doorbell_ring(pid);
}

EXPORTED int kill(pid_t pid, int sig)
{
    before_signal(pid == INT_MIN ? 0 : abs(pid), sig);
    return NEXT(kill)(pid, sig);
}

EXPORTED int killpg(pid_t pgrp, int sig)
{
    before_signal(pgrp, sig);
    return NEXT(killpg)(pgrp, sig);
}

/* Searching a PATH means many calls that are bound to fail. They need not wait for the trace. */
static bool before_exec(const char *path)
{
    int saved_errno = errno;
    bool is_absent = session_is_ours() && path && access(path, F_OK) != 0 && errno == ENOENT;
    bool paused = !is_absent && session_pause_for_exec();
    errno = saved_errno;
    return paused;
}

static int after_failure(bool paused, int result)
{
    if (paused)
        session_resume();
    return result;
}

EXPORTED int execv(const char *path, char *const argv[])
{
    bool paused = before_exec(path);
    return after_failure(paused, NEXT(execv)(path, argv));
}

EXPORTED int execve(const char *path, char *const argv[], char *const envp[])
{
    bool paused = before_exec(path);
    return after_failure(paused, NEXT(execve)(path, argv, envp));
}

EXPORTED int execvp(const char *file, char *const argv[])
{
    bool paused = before_exec(NULL);
    return after_failure(paused, NEXT(execvp)(file, argv));
}

EXPORTED int execvpe(const char *file, char *const argv[], char *const envp[])
{
    bool paused = before_exec(NULL);
    return after_failure(paused, NEXT(execvpe)(file, argv, envp));
}

EXPORTED int fexecve(int fd, char *const argv[], char *const envp[])
{
    bool paused = before_exec(NULL);
    return after_failure(paused, NEXT(fexecve)(fd, argv, envp));
}

int execveat(int folder, const char *path, char *const argv[], char *const envp[], int flags)
{
    bool paused = before_exec(NULL);
    /* glibc has it from 2.34. */
    return after_failure(paused, NEXT(execveat)
                                     ? next.execveat(folder, path, argv, envp, flags)
                                     : (int)syscall(SYS_execveat, folder, path, argv, envp, flags));
}

enum list_form {
    EXECL,
    EXECLE,
    EXECLP
};

/* A list cannot be passed on, so it is made into the array that the same function takes with a v.
 */
static int exec_list(enum list_form form, const char *path, const char *first, va_list *rest)
{
    va_list counting;
    va_copy(counting, *rest);
    size_t count = 1;
    for (const char *each = first; each; each = va_arg(counting, const char *))
        count++;
    va_end(counting);
    char *argv[count];
    argv[0] = (char *)first;
    for (size_t i = 1; i < count; i++)
        argv[i] = va_arg(*rest, char *);
    if (form == EXECLE)
        return execve(path, argv, va_arg(*rest, char **));
    return form == EXECL ? execv(path, argv) : execvp(path, argv);
}

#define LIST_FORM(name, form, target)                                                              \
    EXPORTED int name(const char *target, const char *arg, ...) /* NOLINT(*-macro-parentheses) */  \
    {                                                                                              \
        va_list rest;                                                                              \
        va_start(rest, arg);                                                                       \
        int result = exec_list(form, target, arg, &rest);                                          \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }

LIST_FORM(execl, EXECL, path)
LIST_FORM(execle, EXECLE, path)
LIST_FORM(execlp, EXECLP, file)
