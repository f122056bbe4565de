#include "preload/context/habits.h"

#include "preload/base/cache_line.h"
#include "preload/base/hash.h"
#include "preload/sites/memo.h"

#include <stdatomic.h>

/* Watching rests once a thread has made this many calls while none had a new habit or broke one.
 * That doubles when a rest was shorter, so a program that keeps changing is nearly always watched;
 * and when the same habit ends one twice, so that what comes every few steps is learnt. */
#define FIRST_PATIENCE 512
#define MOST_PATIENCE (1 << 20)
/* Each call takes this many bits of the history, so it holds the last eight. */
#define HISTORY_BITS 8

READ_MOSTLY static atomic_uint news, patience = FIRST_PATIENCE;

static _Thread_local struct {
    uint64_t history;
    uint64_t woken_at; /* the place whose operator had begun before watching did; or 0 */
    unsigned wakings, news, calm_calls, rested_calls;
} self;

struct habit habit_of(uint64_t place, uint64_t call, const struct operator_state *operators)
{
    unsigned wakings = atomic_load_explicit(&operators_wakings, memory_order_relaxed);
    if (wakings != self.wakings)
        self.woken_at = place;
    self.wakings = wakings;
    if (self.woken_at != place || operators->in_backward)
        self.woken_at = 0;
    return (struct habit){
        hash_word(hash_word(hash_word(place, call), self.history), operators->flags & NO_GRAD),
        place, operators->is_watching && !self.woken_at};
}

struct stack_node *habit_recall(struct habit habit)
{
    struct stack_node *context = (struct stack_node *)memo_get(habit.key);
    self.rested_calls++;
    if (context || self.woken_at)
        return context;
    uint64_t miss = hash_word(habit.key, 1);
    if ((self.rested_calls < patience || memo_get(miss)) && patience < MOST_PATIENCE)
        patience = 2 * patience;
    memo_put(miss, true);
    self.rested_calls = 0;
    news++;
    operators_wake();
    self.wakings = operators_wakings;
    self.woken_at = habit.place;
    return NULL;
}

void habit_note(struct habit habit, struct stack_node *context)
{
    self.history = self.history << HISTORY_BITS ^ context->hash;
    if (!habit.is_seen)
        return;
    if (memo_get(habit.key) != (uintptr_t)context) {
        memo_put(habit.key, (uintptr_t)context);
        news++;
    }
    self.calm_calls = self.news == news ? self.calm_calls + 1 : 0;
    self.news = news;
    if (self.calm_calls >= patience)
        operators_rest();
}
