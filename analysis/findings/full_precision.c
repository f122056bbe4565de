/* Float32 matrix products that leave the tensor cores unused, on a GPU that has TF32. */
#include "analysis/findings/speed_up.h"

#define FIRST_WITH_TF32 80

/* How many times quicker TF32 is. At their peak, the tensor cores of a GPU for data centres are
 * seven or more times as quick as its float32 units, and those of the others up to twice. */
static const struct speed_ups {
    double least, most;
} large = {3, 8}, modest = {1, 2};

static const char *const remedies[FRAMEWORK_COUNT] = {
    [FRAMEWORK_PYTORCH] = "call torch.set_float32_matmul_precision(\"high\")",
    [FRAMEWORK_JAX] = "set the precision, or jax_default_matmul_precision, to \"high\"",
    [FRAMEWORK_CUPY] = "set CUPY_TF32=1",
};

static void report(struct findings *findings, const struct study *study, const double *cuts,
                   const struct suspect *products)
{
    int capability = shape_at(study->trace, products->worst->shape)->gpu.capability;
    bool is_large = capability == 80 || (capability >= 90 && capability < 110);
    struct speed_ups gain = is_large ? large : modest;
    struct saving best = saving_by_cuts(study, cuts, 1 - 1 / gain.most);
    if (!is_notable(best.wall_ns, TRADE_OFF_PERCENT, working_ns(&study->wall)))
        return;
    struct finding *finding = finding_of_cuts(
        findings, study, cuts, products, "float32 products that leave the tensor cores unused");
    const char *remedy = remedies[study->toolkit.framework];
    finding->tier = TIER_TRADE_OFF;
    ADVISE(
        finding,
        "If inputs rounded to about three digits will do, as they mostly do in a neural network, "
        "allow TF32: %s. It changes the results, so check them.",
        remedy ? remedy : "give cuBLAS the math mode CUBLAS_TF32_TENSOR_OP_MATH");
    finding_bound(finding, study, saving_by_cuts(study, cuts, 1 - 1 / gain.least), best);
}

/* A program that has TF32 for some products chose to do without it for the others. */
void find_full_precision(struct findings *findings, const struct study *study)
{
    const struct trace *trace = study->trace;
    double *cuts = cuts_new(trace);
    bool has_tf32 = false;
    for (uint32_t i = 0; i < trace->resources.shapes.count; i++) {
        const struct launch_shape *shape = shape_at(trace, i);
        const struct label *label = label_at(trace, shape->key.label);
        if (label->traits & CONVOLVES)
            continue;
        cuts[i] = shape->gpu.capability >= FIRST_WITH_TF32 &&
                  HAS_ANY(label->name, "ampere_sgemm_", "simt_sgemm_", "gemm_f32f32_f32f32_f32");
        has_tf32 |= HAS_ANY(label->name, "tf32", "s1688gemm");
    }
    struct suspect products = has_tf32 ? (struct suspect){0} : cut_launches(study, cuts);
    if (products.count >= LOOP_COUNT && products.time_ns >= LONG_KERNEL_NS * products.count)
        report(findings, study, cuts, &products);
    free(cuts);
}
