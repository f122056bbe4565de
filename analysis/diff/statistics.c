/* Student's distribution is all that is needed of a statistics library, so it is written out. */
#include "analysis/diff/statistics.h"

#include "analysis/support/memory.h"

#include <float.h>
#include <math.h>

#define OUTSIDE_INTERVAL 0.05
/* Figures are divided by steps and ranks, so equal ones can differ in their last bits. */
#define ROUNDING 1e-11
#define MOST_TERMS 1000
#define BISECTIONS 60
/* Above the quantile for one degree of freedom, 12.7, which is the largest. */
#define ABOVE_ANY_QUANTILE 16

bool is_same_number(double a, double b)
{
    return fabs(a - b) <= ROUNDING * fmax(fabs(a), fabs(b));
}

/* The regularized incomplete beta function, by its continued fraction (DLMF 8.17.22). */
static double beta_below(double x, double a, double b)
{
    bool mirrored = x > (a + 1) / (a + b + 2); /* the fraction converges quickly only below this */
    if (mirrored) {
        double was_a = a;
        a = b;
        b = was_a;
        x = 1 - x;
    }
    double fraction = 1, upper = 1, lower = 0;
    for (int term = 1; term < MOST_TERMS; term++) {
        double m = floor(term / 2.0);
        double d =
            x * (term % 2 ? -(a + m) * (a + b + m) : m * (b - m)) / ((a + term - 1) * (a + term));
        upper = 1 + d / upper;
        lower = 1 / (1 + d * lower);
        fraction *= upper * lower;
        if (fabs(upper * lower - 1) < DBL_EPSILON)
            break;
    }
    double front = exp(a * log(x) + b * log1p(-x) + lgamma(a + b) - lgamma(a) - lgamma(b));
    return mirrored ? 1 - front / (a * fraction) : front / (a * fraction);
}

static double chance_beyond(double t, double freedom)
{
    return beta_below(freedom / (freedom + t * t), freedom / 2, 0.5);
}

static double quantile(double freedom)
{
    double low = 0, high = ABOVE_ANY_QUANTILE;
    for (int i = 0; i < BISECTIONS; i++) {
        double middle = (low + high) / 2;
        *(chance_beyond(middle, freedom) > OUTSIDE_INTERVAL ? &low : &high) = middle;
    }
    return high;
}

struct summary {
    double mean;
    double variance; /* of the mean */
};

static struct summary summarize(const double *values, size_t count, bool in_logs)
{
    double sum = 0, squares = 0;
    bool varies = false;
    for (size_t i = 0; i < count; i++) {
        sum += in_logs ? log(values[i]) : values[i];
        varies |= !is_same_number(values[i], values[0]);
    }
    double mean = sum / (double)count;
    for (size_t i = 0; i < count; i++)
        squares += pow((in_logs ? log(values[i]) : values[i]) - mean, 2);
    return (struct summary){mean, varies ? squares / (double)((count - 1) * count) : 0};
}

static bool all_positive(const double *values, size_t count)
{
    while (count > 0 && values[count - 1] > 0)
        count--;
    return count == 0;
}

static double share_of_old(double difference, double old, bool in_logs)
{
    if (difference == 0)
        return 0;
    return in_logs ? expm1(difference) : fmax(difference / old, -1);
}

struct estimate estimate_change(const double *old, size_t old_count, const double *new,
                                size_t new_count)
{
    bool in_logs = all_positive(old, old_count) && all_positive(new, new_count);
    struct summary a = summarize(old, old_count, in_logs), b = summarize(new, new_count, in_logs);
    struct estimate estimate = {.old = in_logs ? exp(a.mean) : a.mean,
                                .new = in_logs ? exp(b.mean) : b.mean,
                                .low = NAN,
                                .high = NAN,
                                .p = NAN};
    /* So that a figure that never varied comes out as it went in. */
    estimate.old = a.variance > 0 ? estimate.old : old[0];
    estimate.new = b.variance > 0 ? estimate.new : new[0];
    double difference = is_same_number(estimate.old, estimate.new) ? 0 : b.mean - a.mean;
    estimate.change = share_of_old(difference, estimate.old, in_logs);
    if (old_count < 2 || new_count < 2)
        return estimate;

    double variance = a.variance + b.variance, margin = 0;
    estimate.p = difference == 0;
    if (variance > 0) {
        double freedom = 1 / (pow(a.variance / variance, 2) / (double)(old_count - 1) +
                              pow(b.variance / variance, 2) / (double)(new_count - 1));
        estimate.p = chance_beyond(difference / sqrt(variance), freedom);
        margin = quantile(freedom) * sqrt(variance);
    }
    if (estimate.old > 0) {
        estimate.low = share_of_old(difference - margin, estimate.old, in_logs);
        estimate.high = share_of_old(difference + margin, estimate.old, in_logs);
    }
    return estimate;
}

bool is_a_test(const struct estimate *estimate)
{
    return !isnan(estimate->p) && (estimate->change != 0 || estimate->high > estimate->low);
}

static int smallest_first(const void *left, const void *right)
{
    double a = **(double *const *)left, b = **(double *const *)right;
    return (a > b) - (a < b);
}

void correct_together(double **p_values, size_t count)
{
    sort_array(p_values, count, sizeof *p_values, smallest_first);
    double so_far = 0;
    for (size_t i = 0; i < count; i++)
        *p_values[i] = so_far = fmax(so_far, fmin(1, *p_values[i] * (double)(count - i)));
}
