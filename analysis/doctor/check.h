/* What one of doctor's checks found. */
#ifndef SYNCPROF_DOCTOR_CHECK_H
#define SYNCPROF_DOCTOR_CHECK_H

enum grade {
    GRADE_OK,
    GRADE_SKIPPED,
    GRADE_WARNING, /* profiling works, but something is lost or in doubt */
    GRADE_FAILED,
    GRADE_COUNT
};

struct check {
    enum grade grade;
    char *text;
    const char *remedy; /* a constant, or NULL */
};

struct check check_passed(const char *format, ...) __attribute__((format(printf, 1, 2)));
struct check check_found(enum grade grade, const char *remedy, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* The text and then the remedy. This releases the check, and the caller frees the result. */
char *check_into_line(struct check check);

#endif
