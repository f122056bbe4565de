/* A library picks another kernel, or a template gets another argument: one kernel is gone, and one
 * is new, at the same line. Both are listed, but they rank by what they come to together. */
#include "analysis/diff/diff.h"

#include <string.h>

struct exchange {
    double added_ns, saved_ns;
};

static struct exchange *exchange_of(struct map *sites, const struct change *change)
{
    if (!is_of_kernel(change) || !change->is_cause || change->warmup || change->part_of ||
        (change->status != STATUS_APPEARED && change->status != STATUS_VANISHED))
        return NULL;
    const char *site = site_now(change);
    return map_obtain(sites, site, strlen(site), sizeof(struct exchange));
}

void find_replacements(struct diff *diff)
{
    struct map sites = {0};
    for (struct change *each = map_first(&diff->changes); each; each = map_next(each)) {
        struct exchange *exchange = exchange_of(&sites, each);
        if (exchange)
            *(each->impact_ns > 0 ? &exchange->added_ns : &exchange->saved_ns) +=
                fabs(each->impact_ns);
    }
    for (struct change *each = map_first(&diff->changes); each; each = map_next(each)) {
        const struct exchange *exchange = exchange_of(&sites, each);
        if (!exchange || exchange->added_ns == 0 || exchange->saved_ns == 0)
            continue;
        each->is_replacement = true;
        each->net_ns = exchange->added_ns - exchange->saved_ns;
        each->score *= fmax(
            each->net_ns / (each->impact_ns > 0 ? exchange->added_ns : -exchange->saved_ns), 0);
    }
    map_clear(&sites, NULL);
}
