/* Messages for the user, and problems with a file that the caller may or may not pass on. */
#ifndef SYNCPROF_SUPPORT_MESSAGE_H
#define SYNCPROF_SUPPORT_MESSAGE_H

#include <stdbool.h>
#include <stdint.h>

/* Prints one line on stderr, with control characters neutralised. */
void message(const char *format, ...) __attribute__((format(printf, 1, 2)));

#define PROBLEM_CAUSE_BYTES 320

struct problem {
    int64_t line; /* 0 if the whole file is at fault */
    char cause[PROBLEM_CAUSE_BYTES];
    bool no_trace; /* the file is empty, or plainly no trace; false for a damaged one */
};

void problem_set(struct problem *problem, int64_t line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Sets a problem and gives false: `return FAIL(problem, line, "...");`. */
#define FAIL(...) (problem_set(__VA_ARGS__), false)

/* Whether a trace's path is `-`, and what to call the trace in a message. */
bool is_standard_input(const char *path);
const char *input_name(const char *path);

/* Prints `PATH:LINE: CAUSE`. */
void problem_print(const struct problem *problem, const char *path);

#endif
