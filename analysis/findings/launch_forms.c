/* A graph replays the same kernels in the same shapes. This tells whether a loop launches so. */
#include "analysis/findings/launch_loop.h"

#include "analysis/support/quantile.h"

#define ODD_STEPS_PERCENT 10

/* The launches between two waits or ends of steps, which would be one graph. */
struct run {
    uint64_t sign;
    int64_t launches;
};

struct form_count {
    int64_t runs, launches;
};

struct step_sum {
    int64_t launches, blocks, exec_ns;
};

struct walk {
    struct map forms;
    struct run run;
    struct step_sum sum, before;
    int64_t *launches, *exec_ns; /* of each step */
    size_t steps;
    int64_t runs, rises, falls;
};

/* A run's sign is the sum of these, so that threads may interleave. */
static uint64_t sign_of(const struct call *call, int64_t blocks)
{
    uint64_t sign = ((uint64_t)call->label << 32 ^ (uint64_t)blocks) * UINT64_C(0x9e3779b97f4a7c15);
    return (sign ^ sign >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
}

static void end_run(struct walk *walk)
{
    if (!walk->run.launches)
        return;
    struct form_count *form = map_obtain(&walk->forms, &walk->run, sizeof walk->run, sizeof *form);
    form->runs++;
    form->launches += walk->run.launches;
    walk->runs++;
    walk->run = (struct run){0};
}

static void end_step(struct walk *walk)
{
    end_run(walk);
    if (!walk->sum.launches)
        return;
    walk->launches = make_room(walk->launches, walk->steps, sizeof *walk->launches);
    walk->exec_ns = make_room(walk->exec_ns, walk->steps, sizeof *walk->exec_ns);
    walk->launches[walk->steps] = walk->sum.launches;
    walk->exec_ns[walk->steps++] = walk->sum.exec_ns;
    if (walk->sum.launches == walk->before.launches) {
        walk->rises += walk->sum.blocks > walk->before.blocks;
        walk->falls += walk->sum.blocks < walk->before.blocks;
    }
    walk->before = walk->sum;
    walk->sum = (struct step_sum){0};
}

/* The launches in runs that so many of the steps have. */
static int64_t launches_in_forms(const struct walk *walk, int percent, int64_t steps)
{
    int64_t launches = 0;
    for (const struct form_count *form = map_first(&walk->forms); form; form = map_next(form))
        if (form->runs >= RECURRING_FORM_COUNT && reaches(form->runs, percent, steps))
            launches += form->launches;
    return launches;
}

static enum form form_of(const struct launch_loop *loop, const struct walk *walk, int64_t launches)
{
    /* In so few steps nothing can be seen to recur, or to vary. */
    const struct steps *steps = &loop->study->steps;
    if (walk->runs <= RECURRING_FORM_COUNT ||
        (steps->are_profilers && steps->count < RECURRING_FORM_COUNT) ||
        reaches(launches_in_forms(walk, FIXED_FORM_PERCENT, loop->steps), MAIN_PART_PERCENT,
                launches))
        return FIXED_FORM;
    if (walk->rises >= RISES_PER_FALL * most(walk->falls, 1))
        return GROWING_SHAPES;
    if (reaches(launches_in_forms(walk, COMMON_FORM_PERCENT, loop->steps), FIXED_FORM_PERCENT,
                launches))
        return FEW_FORMS;
    return reaches(loop->most, UNEVEN_LAUNCHES_PERCENT, loop->fewest) ? VARYING_LAUNCHES
                                                                      : VARYING_SHAPES;
}

void find_form(struct launch_loop *loop)
{
    struct walk walk = {0};
    const struct step *step = NULL;
    int64_t launches = 0;
    EACH_LOOP_CALL(loop, call) {
        const struct step *before = step;
        step = step_in_loop(loop, call, step);
        if (step != before || (!loop->steps && breaks_graph(call)))
            end_step(&walk);
        else if (breaks_graph(call))
            end_run(&walk);
        if (role_in(loop, call) == NO_LAUNCH || !is_surveyed(loop, call))
            continue;
        int64_t blocks =
            call->kind == KIND_KERNEL ? shape_at(loop->study->trace, call->shape)->blocks : 0;
        walk.run.sign += sign_of(call, blocks);
        walk.run.launches++;
        walk.sum.launches++;
        add_capped(&walk.sum.blocks, blocks);
        walk.sum.exec_ns += or_zero(call->exec_ns);
        launches++;
    }
    end_step(&walk);
    if (walk.steps) {
        struct ranked counts = {walk.launches, NULL, walk.steps};
        struct ranked times = {walk.exec_ns, NULL, walk.steps};
        loop->fewest = rank_percentile(counts, ODD_STEPS_PERCENT);
        loop->most = rank_percentile(counts, 100 - ODD_STEPS_PERCENT);
        loop->padded_ns =
            scale(rank_percentile(times, 100 - ODD_STEPS_PERCENT), (int64_t)walk.steps, 1);
        loop->form = form_of(loop, &walk, launches);
    }
    map_clear(&walk.forms, NULL);
    free(walk.launches);
    free(walk.exec_ns);
}
