#include "analysis/model/totals.h"

#include "analysis/model/samples.h"

static bool add_startup(struct totals *totals, struct amount *part, const struct row *row)
{
    return amount_add(part, overhead_sample(row)) &&
           amount_add(&totals->startup_ns, overhead_sample(row));
}

static bool add_launch(struct totals *totals, const struct row *row)
{
    if (!amount_add(&totals->kernel_exec_ns, exec_sample(row)))
        return false;
    if (row->tags & TAG_FIRST) {
        totals->first_launches++;
        return add_startup(totals, &totals->first_launch_overhead_ns, row);
    }
    totals->steady_launches++;
    return amount_add(&totals->launch_overhead_ns, overhead_sample(row));
}

bool totals_add_call(struct totals *totals, const struct row *row)
{
    if (row->tags & TAG_FAILED)
        totals->failed++;
    else if (row->tags & TAG_CAPTURED)
        totals->captured++;

    if (is_wait(row)) {
        totals->waits++;
        if (!amount_add(&totals->waiting_ns, waiting_sample(row)))
            return false;
    } else if (row->blocked_ns == UNMEASURED) {
        totals->waiting_ns.unmeasured++; /* it may have been a wait, so the total is not whole */
    }
    if (row->kind == KIND_SETUP)
        return add_startup(totals, &totals->setup_ns, row);
    if (is_launch(row) && did_run(row))
        return add_launch(totals, row);
    if (is_copy(row) && did_run(row)) {
        totals->copies++;
        return amount_add(&totals->copy_exec_ns, exec_sample(row));
    }
    return true;
}

bool totals_add_process(struct totals *totals, const struct process *process)
{
    totals->cut_short |= !process->complete;
    totals->sampled |= process->auto_sample || process->sample > 1;
    return amount_add(&totals->wall_ns, exact_sample(process->wall_ns)) &&
           amount_add(&totals->profiler_ns, exact_sample(process->self_ns)) &&
           amount_add(&totals->profiler_gpu_ns, exact_sample(process->gpu_cost_ns)) &&
           amount_add(&totals->writer_cpu_ns, exact_sample(process->writer_cpu_ns));
}
