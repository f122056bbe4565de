#include "analysis/tables/totals.h"

#include "analysis/trace/samples.h"

static void add_startup(struct totals *totals, struct amount *part, const struct call *call)
{
    amount_add(part, overhead_sample(call));
    amount_add(&totals->startup_ns, overhead_sample(call));
}

static void add_launch(struct totals *totals, const struct call *call)
{
    totals->kernel_runs += !is_opened(call);
    if (!is_opened(call))
        amount_add(&totals->kernel_exec_ns, exec_sample(call));
    if (call->tags & TAG_FIRST) {
        totals->first_launches++;
        add_startup(totals, &totals->first_launch_overhead_ns, call);
    } else {
        totals->steady_launches++;
        amount_add(&totals->launch_overhead_ns, overhead_sample(call));
    }
}

void totals_add_node(struct totals *totals, const struct call *node)
{
    totals->nodes += node->weight;
    totals->node_rows++;
    *(is_copy(node) ? &totals->copy_runs : &totals->kernel_runs) += node->weight;
    amount_add(is_copy(node) ? &totals->copy_exec_ns : &totals->kernel_exec_ns, exec_sample(node));
}

void totals_add_call(struct totals *totals, const struct call *call)
{
    totals->calls++;
    totals->sampled |= !!(call->tags & TAG_THINNED);
    if (!did_run(call))
        ++*(call->tags & TAG_FAILED ? &totals->failed : &totals->captured);

    if (is_wait(call)) {
        totals->waits++;
        amount_add(&totals->waiting_ns, waiting_sample(call));
    } else if (measured_blocked_ns(call) == UNMEASURED) {
        totals->waiting_ns.unmeasured++; /* it may have been a wait, so the total is not whole */
    }
    if (call->kind == KIND_SETUP && is_one_time(call)) {
        add_startup(totals, &totals->setup_ns, call);
    } else if (is_launch(call) && did_run(call)) {
        add_launch(totals, call);
    } else if (is_work(call)) {
        totals->copies++;
        totals->copy_runs++;
        amount_add(&totals->copy_exec_ns, exec_sample(call));
    }
}

bool totals_add_process(struct totals *totals, const struct process *process)
{
    if (process->works && !totals->has_worker) {
        totals->has_worker = true;
        totals->wall_ns = (struct amount){0};
        totals->cut_short = false;
    }
    bool counts = process->works || !totals->has_worker;
    totals->cut_short |= counts && !process->complete;
    totals->sampled |= process->auto_sample || process->sample > 1;
    return (!counts || amount_add(&totals->wall_ns, exact_sample(lifetime_ns(process)))) &&
           amount_add(&totals->profiler_ns, exact_sample(process->self_ns)) &&
           amount_add(&totals->profiler_gpu_ns, exact_sample(process->gpu_cost_ns)) &&
           amount_add(&totals->writer_cpu_ns, exact_sample(process->writer_cpu_ns));
}
