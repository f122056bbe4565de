#include "analysis/launcher/child.h"

#include "analysis/support/containers.h"
#include "analysis/support/message.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* What shells add to a signal's number to make a status of it. */
#define SIGNAL_STATUS_BASE 128
/* A process that is stuck inside a device's driver can outlast SIGKILL. It is then left behind. */
#define KILL_PATIENCE_S 2

/* What users and job schedulers send to stop a program, or to make it save its work. */
static const int forwarded_signals[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                                        SIGUSR1, SIGUSR2, SIGALRM};

/* The signal state that we were started with, and that the program must get. */
struct inherited {
    sigset_t mask;
    struct sigaction on_child;
};

struct confinement {
    int input, output, timeout_s;
};

static void hold_signals(sigset_t *held, struct inherited *inherited)
{
    sigemptyset(held);
    sigaddset(held, SIGCHLD);
    for (size_t i = 0; i < COUNT_OF(forwarded_signals); i++)
        sigaddset(held, forwarded_signals[i]);
    sigprocmask(SIG_BLOCK, held, &inherited->mask);
    /* Were SIGCHLD ignored, the kernel would discard the program's status. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inherited->on_child);
}

static void restore_signals(const struct inherited *inherited)
{
    sigaction(SIGCHLD, &inherited->on_child, NULL);
    sigprocmask(SIG_SETMASK, &inherited->mask, NULL);
}

static bool asks_to_stop(int number)
{
    return number == SIGHUP || number == SIGINT || number == SIGQUIT || number == SIGTERM;
}

/* A signal that came as the program ended must not cost the report. Later ones do stop us. */
static void discard_pending(const sigset_t *held, struct outcome *outcome)
{
    for (int number; (number = sigtimedwait(held, NULL, &(struct timespec){0})) > 0;)
        outcome->interrupted |= asks_to_stop(number);
}

static bool should_forward(const siginfo_t *info, pid_t child)
{
    /* Ctrl-C and Ctrl-\ reach the whole foreground group, and twice often means "abort". */
    if (info->si_code == SI_KERNEL)
        return info->si_signo != SIGINT && info->si_signo != SIGQUIT;
    return info->si_signo != SIGCHLD && info->si_pid != child;
}

/* `stop_signal` is the one that we got, or 0 if the time is up. */
static struct outcome give_up_on(pid_t child, int stop_signal)
{
    sigset_t ending;
    sigemptyset(&ending);
    sigaddset(&ending, SIGCHLD);
    kill(child, SIGKILL);
    sigtimedwait(&ending, NULL, &(struct timespec){.tv_sec = KILL_PATIENCE_S});
    waitpid(child, NULL, WNOHANG);
    return (struct outcome){.started = true,
                            .status = EXIT_RUN_FAILED,
                            .signal = stop_signal,
                            .interrupted = stop_signal,
                            .timed_out = !stop_signal};
}

static struct outcome wait_for(pid_t child, const sigset_t *held, const struct confinement *limits)
{
    int status = 0;
    bool interrupted = false;
    pid_t ended;
    while ((ended = waitpid(child, &status, WNOHANG)) == 0) {
        siginfo_t info;
        int number = limits ? sigtimedwait(held, &info, &(struct timespec){limits->timeout_s, 0})
                            : sigwaitinfo(held, &info);
        if (number < 0 && errno == EAGAIN)
            return give_up_on(child, 0);
        if (number < 0)
            continue;
        interrupted |= asks_to_stop(number);
        if (limits && interrupted)
            return give_up_on(child, number);
        if (should_forward(&info, child))
            kill(child, info.si_signo);
    }
    if (ended < 0) {
        message("cannot wait for the program: %s", strerror(errno));
        return (struct outcome){.started = true, .status = EXIT_RUN_FAILED};
    }
    if (WIFSIGNALED(status))
        return (struct outcome){.started = true,
                                .status = SIGNAL_STATUS_BASE + WTERMSIG(status),
                                .signal = WTERMSIG(status),
                                .interrupted = interrupted};
    return (struct outcome){
        .started = true, .status = WEXITSTATUS(status), .interrupted = interrupted};
}

static void confine(const struct confinement *limits)
{
    /* With a standard stream closed, one of these can have the number that another is to get. */
    int input = fcntl(limits->input, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    int output = fcntl(limits->output, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    dup2(input, STDIN_FILENO);
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

int child_become(char *const *command)
{
    execvp(command[0], command);
    int error = errno;
    message("cannot run %s: %s", command[0], strerror(error));
    return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
}

/* The pipe closes on exec, so it tells a failed exec from a program that itself exits 127. */
static _Noreturn void become_program(char *const *command, const struct inherited *inherited,
                                     int failure_pipe)
{
    restore_signals(inherited);
    int status = child_become(command);
    _exit(write(failure_pipe, "!", 1) == 1 ? status : EXIT_RUN_FAILED);
}

/* `limits` is NULL for the user's program. */
static struct outcome run(char *const *command, const struct confinement *limits)
{
    struct outcome outcome = {.status = EXIT_RUN_FAILED};
    int failure_pipe[2];
    if (pipe2(failure_pipe, O_CLOEXEC | O_NONBLOCK) != 0) {
        message("cannot make a pipe: %s", strerror(errno));
        return outcome;
    }
    sigset_t held;
    struct inherited inherited;
    hold_signals(&held, &inherited);

    pid_t child = fork();
    if (child == 0 && limits)
        confine(limits);
    if (child == 0)
        become_program(command, &inherited, failure_pipe[1]);
    if (child < 0) {
        message("cannot start a process: %s", strerror(errno));
    } else {
        outcome = wait_for(child, &held, limits);
        char failed;
        outcome.started = read(failure_pipe[0], &failed, 1) != 1;
    }

    close(failure_pipe[0]);
    close(failure_pipe[1]);
    discard_pending(&held, &outcome);
    restore_signals(&inherited);
    return outcome;
}

struct outcome child_run(char *const *command)
{
    return run(command, NULL);
}

struct outcome child_run_confined(char *const *command, int input, int output, int timeout_s)
{
    return run(command, &(struct confinement){input, output, timeout_s});
}

int child_reproduce(struct outcome outcome)
{
    if (outcome.signal) {
        /* A core dump of ours would replace the program's. */
        prctl(PR_SET_DUMPABLE, 0);
        signal(outcome.signal, SIG_DFL);
        sigset_t only;
        sigemptyset(&only);
        sigaddset(&only, outcome.signal);
        sigprocmask(SIG_UNBLOCK, &only, NULL);
        raise(outcome.signal);
    }
    return outcome.status;
}
