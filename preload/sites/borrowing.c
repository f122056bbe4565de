#include "preload/sites/borrowing.h"

#include "preload/base/cache_line.h"
#include "preload/base/settings.h"
#include "preload/sites/budget.h"
#include "preload/sites/peek.h"
#include "preload/sites/python_frames.h"

#include <stdatomic.h>

static struct lender {
    NEW_CACHE_LINE _Atomic uintptr_t thread_state; /* 0 if the place is free */
    _Atomic uint64_t calls;                        /* only rises, and also when the thread goes */
} lenders[MAX_LENDERS];

READ_MOSTLY static atomic_int places_used, lenders_without_place;

static _Thread_local struct {
    struct lender *place;
    bool lacks_place;
    bool works_for_others;
    struct site *borrowed;
    uintptr_t lender;
    uint64_t lenders_stack_key;
    uint64_t lenders_calls;
    int64_t recheck_at_ns;
    struct budget budget;
} self;

static void count_call(struct lender *lender)
{
    uint64_t calls = atomic_load_explicit(&lender->calls, memory_order_relaxed);
    atomic_store_explicit(&lender->calls, calls + 1, memory_order_relaxed);
}

SELDOM static void take_place(uintptr_t thread_state)
{
    for (int i = 0; i < MAX_LENDERS; i++) {
        if (!atomic_compare_exchange_strong(&lenders[i].thread_state, &(uintptr_t){0},
                                            thread_state))
            continue;
        self.place = &lenders[i];
        for (int used = places_used; used <= i;)
            atomic_compare_exchange_weak(&places_used, &used, i + 1);
        return;
    }
    self.lacks_place = true;
    lenders_without_place++;
}

void borrowing_lend(uintptr_t thread_state)
{
    if (!self.place && !self.lacks_place && !self.works_for_others)
        take_place(thread_state);
    if (!self.place)
        return;
    atomic_store_explicit(&self.place->thread_state, thread_state, memory_order_relaxed);
    count_call(self.place);
}

void borrowing_withdraw(void)
{
    if (self.place) {
        count_call(self.place);
        self.place->thread_state = 0;
    }
    if (self.lacks_place)
        lenders_without_place--;
    self.place = NULL;
    self.lacks_place = false;
}

/* Of several lenders, one that alone is waiting in a backward pass is the one. */
static struct site *look_at_lenders(void)
{
    struct site *any = NULL;
    struct site *in_backward = NULL;
    int count = 0;
    int count_in_backward = 0;
    if (!peek_begin())
        return NULL;
    for (int i = 0; i < places_used; i++) {
        uintptr_t thread_state = lenders[i].thread_state;
        if (!thread_state)
            continue;
        struct python_place place = python_anothers_place(thread_state);
        count++;
        any = place.is_users ? place.site : NULL;
        if (place.in_backward || count == 1)
            self.lender = thread_state;
        count_in_backward += place.in_backward;
        in_backward = place.in_backward ? any : in_backward;
    }
    if (settings.context && count)
        self.lenders_stack_key = python_anothers_stack_key(self.lender);
    peek_end();
    return count == 1 ? any : count_in_backward == 1 ? in_backward : NULL;
}

SELDOM static void renew(int64_t time_ns, uint64_t lenders_calls)
{
    self.borrowed = NULL;
    if (!budget_allows(&self.budget, time_ns, BORROW_BURST_NS, BORROW_ONE_PART_IN))
        return;
    int64_t began_ns = now_ns();
    self.borrowed = look_at_lenders();
    int64_t took_ns = now_ns() - began_ns;
    budget_spend(&self.budget, time_ns, took_ns, BORROW_ONE_PART_IN);
    self.lenders_calls = lenders_calls;
    self.recheck_at_ns = time_ns + min_ns(max_ns(took_ns * RECHECK_ONE_PART_IN, RECHECK_SOONEST_NS),
                                          RECHECK_LATEST_NS);
}

struct site *borrowing_borrow(int64_t time_ns, bool is_poll)
{
    /* A thread that only ever polls, as NCCL's watchdog does, works for no particular line. */
    if (!self.works_for_others) {
        if (is_poll)
            return NULL;
        self.works_for_others = true;
        borrowing_withdraw(); /* it may have run a hook of the user's */
    }
    int used = places_used;
    if (!used || lenders_without_place)
        return NULL;
    uint64_t lenders_calls = 0;
    for (int i = 0; i < used; i++)
        lenders_calls += atomic_load_explicit(&lenders[i].calls, memory_order_relaxed);
    if (lenders_calls != self.lenders_calls || time_ns >= self.recheck_at_ns)
        renew(time_ns, lenders_calls);
    return self.borrowed;
}

uintptr_t borrowing_lender(void)
{
    return self.lender;
}

uint64_t borrowing_stack_key(void)
{
    return self.lenders_stack_key;
}
