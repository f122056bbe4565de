#include "preload/timing/thinning.h"

#include "preload/base/hash.h"
#include "preload/base/relaxed.h"
#include "preload/timing/sampling.h"

/* Threads may lose one another's updates, which only makes a lease a little longer or shorter. */
static struct lease {
    atomic_int launches;
    atomic_uchar why;
} leases[SAMPLING_STRATA];

/* Most programs never get one, and need not work out a stratum. */
READ_MOSTLY static atomic_bool has_leased;

enum thinning thinning_of(unsigned stratum)
{
    return LOAD(leases[stratum].launches) > 0 ? LOAD(leases[stratum].why) : NOT_THINNED;
}

/* The report estimates a launch or copy from others of its kind. Those that load code or that the
 * host waits for explain the rows around them. */
static bool can_be_estimated(const struct call_request *request)
{
    return request->effect == EFFECT_WORK && request->kind != KIND_OTHER &&
           !(request->tags & (TAG_FIRST | TAG_PAGEABLE | TAG_BLOCKING)) &&
           !(request->traits & ENDS_BEFORE_RETURN);
}

bool thinning_applies(struct call_request *request)
{
    if (!LOAD(has_leased) || !can_be_estimated(request))
        return false;
    unsigned stratum = sampling_stratum(request);
    request->thinning = (uint8_t)thinning_of(stratum);
    if (!request->thinning)
        return false;
    STORE(leases[stratum].launches, LOAD(leases[stratum].launches) - 1);
    request->tags |= TAG_THINNED;
    return true;
}

/* By a hash of its time, so that no loop of the program can fall into step with the picks. */
bool thinning_picks(const struct call_request *request)
{
    uint64_t hash = (uint64_t)request->enter_ns * HASH_FACTOR;
    return (hash >> 32) * TRACE_THINNED_ONE_IN >> 32 == 0;
}

void thinning_lease(unsigned stratum, enum thinning why, int launches)
{
    STORE(leases[stratum].why, (unsigned char)why);
    STORE(leases[stratum].launches, launches);
    if (!LOAD(has_leased))
        STORE(has_leased, true);
}
