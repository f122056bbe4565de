#include "tests/stress/tally.h"

#include <inttypes.h>
#include <stdio.h>

#define API_NAME(name) #name,
const char *const api_names[API_COUNT] = {STRESS_APIS(API_NAME)};

void tally_add(struct tally *tally, const struct call_facts *call, uint64_t count)
{
    tally->of[call->api].calls += count;
    tally->of[call->api].size += call->size;
    tally->of[call->api].captured += call->is_captured;
    tally->of[call->api].on_second_device += call->runs_on_second_device;
}

void tally_print(const struct tally *tally, int tid)
{
    for (int api = 0; api < API_COUNT; api++) {
        if (tally->of[api].calls)
            printf("calls %d %s %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", tid,
                   api_names[api], tally->of[api].calls, tally->of[api].size,
                   tally->of[api].captured, tally->of[api].on_second_device);
    }
}
