#include "analysis/doctor/features.h"

#include "analysis/doctor/python.h"
#include "analysis/support/containers.h"
#include "format/settings.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

/* From Linux 5.9, which older headers lack. */
#define CLOSE_RANGE_CALL 436
#define AFTER_UNSHARING 2

#define NO_READS                                                                                   \
    "a process may read its own memory neither by process_vm_readv nor by /proc/self/mem"
#define LEAVE_SANDBOX "Allow that in the sandbox, or profile outside it"

static bool is_off(const char *variable)
{
    return value_of_switch(getenv(variable)) == 0;
}

static bool shows_of_thread(const char *name)
{
    char *path = format_text("/proc/self/task/%ld/%s", syscall(SYS_gettid), name), byte = 0;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    bool is_read = file >= 0 && read(file, &byte, 1) == 1;
    if (file >= 0)
        close(file);
    free(path);
    return is_read;
}

/* As the library does it, which under a seccomp filter is only by the file. */
static bool can_read_own_memory(void)
{
    char byte = 0;
    struct iovec itself = {&byte, 1};
    if (prctl(PR_GET_SECCOMP, 0, 0, 0, 0) <= 0 &&
        process_vm_readv(getpid(), &itself, 1, &itself, 1, 0) == 1)
        return true;
    int file = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
    return file >= 0 && close(file) == 0;
}

/* In a child, since a seccomp filter may answer by killing. */
static bool can_unshare_descriptors(void)
{
    int ends[2];
    char answer = 0;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    pid_t child = fork();
    if (child == 0)
        _exit(syscall(CLOSE_RANGE_CALL, ends[1] + 1, ~0U, AFTER_UNSHARING) != 0 ||
              write(ends[1], "y", 1) != 1);
    close(ends[1]);
    bool can = read(ends[0], &answer, 1) == 1;
    close(ends[0]);
    if (child > 0)
        waitpid(child, NULL, 0);
    return can;
}

struct check check_context(const char *program)
{
    if (is_off(CONTEXT_VARIABLE) || is_off(SITES_VARIABLE))
        return check_found(GRADE_SKIPPED, NULL, "%s=0 turns it off",
                           is_off(CONTEXT_VARIABLE) ? CONTEXT_VARIABLE : SITES_VARIABLE);
    struct check check = check_python(program);
    if (check.grade == GRADE_WARNING || can_read_own_memory())
        return check;
    free(check.text);
    return check_found(GRADE_WARNING, LEAVE_SANDBOX, NO_READS ", so calls get no modules");
}

struct check check_idle(void)
{
    if (is_off(IDLE_VARIABLE))
        return check_found(GRADE_SKIPPED, NULL, IDLE_VARIABLE "=0 turns it off");
    if (!can_unshare_descriptors())
        return check_found(GRADE_WARNING, "Use Linux 5.9 or later, and allow it in any sandbox",
                           "close_range is refused, so idle time is not sampled");
    if (!shows_of_thread("stat"))
        return check_found(GRADE_WARNING, "Mount this PID namespace's /proc",
                           "/proc/self/task does not list threads, so idle time is not sampled");
    if (!can_read_own_memory())
        return check_found(GRADE_WARNING, LEAVE_SANDBOX, NO_READS ", so idle time gets no lines");
    if (!shows_of_thread("syscall"))
        return check_found(GRADE_WARNING, LEAVE_SANDBOX,
                           "the kernel does not show threads' system calls, so sleep, locks and "
                           "the GIL are not told apart");
    return check_passed("threads' states and stacks can be sampled");
}
