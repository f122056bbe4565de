#include "analysis/sources/tool.h"

#include "analysis/sources/tuning.h"
#include "analysis/support/containers.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* As in TOOL_MODULE_PATH. */
#define MODULE_DESCRIPTOR 9

static int64_t now_ms(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

int64_t tool_deadline_ms(void)
{
    return now_ms() + RESOLVE_DEADLINE_MS;
}

/* In English, and with no debuginfod server to ask. The caller frees the array. */
static char **child_environment(void)
{
    size_t count = 0;
    while (environ[count])
        count++;
    char **kept = allocate_zeroed((count + 2) * sizeof *kept);
    count = 0;
    kept[count++] = "LC_ALL=C";
    for (char **variable = environ; *variable; variable++)
        if (strncmp(*variable, "DEBUGINFOD_", strlen("DEBUGINFOD_")) != 0 &&
            strncmp(*variable, "LC_ALL=", strlen("LC_ALL=")) != 0)
            kept[count++] = *variable;
    return kept;
}

/* 0 if it is not installed. */
static pid_t start(char *const *words, int module, int input, int output)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    /* With a standard stream closed, one of these can have the number that another is to get. */
    int given[] = {input, output, module};
    static const int numbers[] = {STDIN_FILENO, STDOUT_FILENO, MODULE_DESCRIPTOR};
    for (size_t i = 0; i < sizeof given / sizeof *given; i++) {
        given[i] = fcntl(given[i], F_DUPFD_CLOEXEC, MODULE_DESCRIPTOR + 1);
        posix_spawn_file_actions_adddup2(&actions, given[i], numbers[i]);
    }
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    char **environment = child_environment();
    pid_t child = 0;
    if (posix_spawnp(&child, words[0], &actions, NULL, words, environment))
        child = 0;
    free(environment);
    for (size_t i = 0; i < sizeof given / sizeof *given; i++)
        close(given[i]);
    posix_spawn_file_actions_destroy(&actions);
    return child;
}

static bool read_all(int descriptor, int64_t deadline_ms, UT_string *text)
{
    char block[1 << 16];
    for (;;) {
        int64_t left_ms = deadline_ms - now_ms();
        struct pollfd waiting = {.fd = descriptor, .events = POLLIN};
        if (left_ms <= 0 || text->i > MAX_TOOL_OUTPUT_BYTES || poll(&waiting, 1, (int)left_ms) <= 0)
            return false;
        ssize_t bytes = read(descriptor, block, sizeof block);
        if (bytes <= 0)
            return bytes == 0;
        if (text->n - text->i <= (size_t)bytes)
            utstring_reserve(text, text->n + sizeof block); /* by itself it would not double */
        utstring_bincpy(text, block, (size_t)bytes);
    }
}

enum tool_result tool_run(char *const *words, int module, int input, int64_t deadline_ms,
                          char **output)
{
    int ends[2];
    if (now_ms() >= deadline_ms || pipe2(ends, O_CLOEXEC))
        return TOOL_CUT_SHORT;
    pid_t child = start(words, module, input, ends[1]);
    close(ends[1]);
    if (!child) {
        close(ends[0]);
        return TOOL_ABSENT;
    }
    UT_string text;
    utstring_init(&text);
    bool is_whole = read_all(ends[0], deadline_ms, &text);
    *output = utstring_body(&text);
    close(ends[0]);
    /* Its output is judged by its form, since its status is lost if SIGCHLD is ignored. */
    if (waitpid(child, NULL, WNOHANG) == 0) {
        kill(child, SIGKILL);
        waitpid(child, NULL, 0);
    }
    return is_whole ? TOOL_FINISHED : TOOL_CUT_SHORT;
}
