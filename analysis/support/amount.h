/* Sums of a trace's cells that remember how far they can be trusted. Zeroed ones are empty. */
#ifndef SYNCPROF_SUPPORT_AMOUNT_H
#define SYNCPROF_SUPPORT_AMOUNT_H

#include "analysis/support/containers.h"
#include "analysis/support/measure.h"

/* One row's share of a sum. */
struct sample {
    int64_t value; /* or UNMEASURED */
    int64_t weight;
    bool upper_bound;
    bool is_guess;    /* not measured, but no weight stands for it either, so it is summed */
    bool is_estimate; /* measured, but on something else, whatever its weight */
    int64_t guesses;  /* that it stands for in a median, though not in a sum */
};

static inline struct sample exact_sample(int64_t value)
{
    return (struct sample){.value = value, .weight = 1};
}

struct amount {
    int64_t sum;          /* of value times weight; read it through amount_total */
    int64_t measured;     /* rows that had a value */
    int64_t unmeasured;   /* rows that had none */
    int64_t upper_bounds; /* measured rows whose value may be too high */
    bool estimated;       /* a row stood for more than itself, or was a guess */
    bool has_guess;
};

/* False if the sum no longer fits in 64 bits. The loader has ruled that out for the calls' cells.
 */
static inline bool amount_add(struct amount *amount, struct sample sample)
{
    if (sample.value == UNMEASURED) {
        amount->unmeasured++;
        return true;
    }
    ++*(sample.is_guess ? &amount->unmeasured : &amount->measured);
    amount->has_guess |= sample.is_guess;
    amount->upper_bounds += sample.upper_bound;
    /* With `||`, gcc reads the flags as one word, which stalls on their stores. */
    amount->estimated |= (sample.weight > 1) | sample.is_guess | sample.is_estimate;
    int64_t share = 0;
    return !__builtin_mul_overflow(sample.value, sample.weight, &share) &&
           !__builtin_add_overflow(amount->sum, share, &amount->sum);
}

/* As if its samples were added. */
void amount_join(struct amount *amount, const struct amount *other);

/* UNMEASURED if there were rows but none had a value. With no rows at all it is 0. */
int64_t amount_total(const struct amount *amount);

static inline bool amount_has_value(const struct amount *amount)
{
    return amount->measured || amount->has_guess;
}

/* Whether the total leaves out rows that no weight makes up for. */
bool amount_is_partial(const struct amount *amount);

/* An amount that keeps its values until distribution_finish, to give exact percentiles. */
struct distribution {
    struct amount amount;
    int64_t median, p95; /* of the measured rows, by weight; UNMEASURED if there are none */
    int64_t *values;
    uint32_t *weights; /* NULL while all are 1 */
    size_t count, room;
};

/* For distribution_add. */
void distribution_keep(struct distribution *distribution, int64_t value, int64_t weight);

static inline void distribution_add(struct distribution *distribution, struct sample sample)
{
    amount_add(&distribution->amount, sample);
    if (sample.value == UNMEASURED || sample.is_guess)
        return;
    int64_t weight = sample.weight + sample.guesses;
    if (weight == 1 && !distribution->weights && distribution->count < distribution->room)
        distribution->values[distribution->count++] = sample.value;
    else
        distribution_keep(distribution, sample.value, weight);
}

/* Rounds the values so far to within 0.1%, and keeps each once. The amount stays exact. */
void distribution_thin(struct distribution *distribution);
void distribution_finish(struct distribution *distribution);
void distribution_release(struct distribution *distribution);

#endif
