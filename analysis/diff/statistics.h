/* Compares a figure between two sets of runs. */
#ifndef SYNCPROF_DIFF_STATISTICS_H
#define SYNCPROF_DIFF_STATISTICS_H

#include <stdbool.h>
#include <stddef.h>

/* What does not apply is NAN. Changes are shares of `old`, and infinite if that is 0. */
struct estimate {
    double old, new;  /* geometric means; or plain ones, if any run had 0 */
    double change;    /* exactly 0 if only rounding tells them apart */
    double low, high; /* its 95% interval; like `p`, it needs two runs a side */
    double p;         /* two-sided */
};

/* Welch's test, on the logarithms unless a value is 0. None may be negative. */
struct estimate estimate_change(const double *old, size_t old_count, const double *new,
                                size_t new_count);

/* A figure that is the same in every run is no test, and is not counted as one. */
bool is_a_test(const struct estimate *estimate);

/* Raises each p-value by Holm's method, so that they can be judged together. */
void correct_together(double **p_values, size_t count);

bool is_same_number(double a, double b);

#endif
