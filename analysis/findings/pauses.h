/* Words what the host did while the GPU idled, for host_gap, slow_step and creeping_step. */
#ifndef SYNCPROF_FINDINGS_PAUSES_H
#define SYNCPROF_FINDINGS_PAUSES_H

#include "analysis/findings/contrast.h"
#include "analysis/findings/rules.h"
#include "analysis/study/blame.h"

/* What the trace shows of how the pauses fall, which bears on the remedy. */
enum pattern {
    PAUSES_ALWAYS,
    PAUSES_BRIEFLY, /* and always */
    PAUSES_AT_TIMES,
    PAUSES_AT_ROUNDS,
    PAUSES_ONCE,
};

/* Gives the finding that cause, and its line if that was seen. The blame must be finished. */
void finding_take_cause(struct finding *finding, const struct blame *blame, enum cause cause);
/* Does that, and says "slept at a.py:3", with any other causes and
 * their shares. */
void finding_blame(struct finding *finding, const struct blame *blame, enum cause cause);
/* Whether so many waits for a batch show that a DataLoader's workers do not keep up. */
static inline bool is_often_starved(int64_t starved_steps, int64_t steps)
{
    return starved_steps >= RECURRING_COUNT && starved_steps >= steps / STARVED_ONE_STEP_IN;
}
/* One of loader_remedies. */
const char *loader_remedy(const struct blame *blame, enum pattern pattern);
void advise_on_cause(struct finding *finding, const struct remedies *remedies,
                     const struct blame *blame, enum cause cause, enum pattern pattern);
/* Says why there is none, and then the guess, unless what was seen tells against it. */
void advise_on_no_cause(struct finding *finding, const struct study *study,
                        const struct blame *blame, const char *guess);

/* Adds the idle time of a step, as far as it is their own thread's. */
void blame_add_step(struct blame *blame, const struct study *study, const struct step *step);
/* Fills and finishes an empty blame with what the typical ones of some steps idle beyond as many of
 * the others. Gives their number. */
int64_t blame_rise(struct blame *blame, const struct study *study, struct step_run slower,
                   struct step_run others);

#endif
