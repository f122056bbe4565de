#include "analysis/steps/beats.h"

#include "analysis/support/order.h"
#include "analysis/trace/nodes.h"

struct sign_key {
    uint32_t label, place, follows, module;
};

/* Most labels keep to a place for long, so this spares most lookups. */
struct recent_sign {
    struct sign_key key;
    uint32_t number; /* plus 1 */
};

struct signing {
    struct beats *beats;
    struct catalog numbers;
    struct recent_sign *recent; /* by label */
    unsigned *label_traits;
    bool opens_all; /* graphs, so that none seems to change in mid-run */
};

static unsigned traits_of_label(const struct label *label)
{
    static const char *const updates[] = {"multi_tensor_apply", "adam", "sgd", NULL};
    static const char *const picks[] = {"argmax", "multinomial", "sampl", NULL};
    if (label->kind == KIND_GRAPH)
        return SIGN_LAUNCH | SIGN_GRAPH;
    if (label->kind == KIND_OTHER)
        return strstr(label->api, "HostFunc") ? SIGN_CALLBACK : 0;
    if (label->kind != KIND_KERNEL)
        return label->kind == KIND_SYNC || (label->traits & DOWNLOADS) ? SIGN_WAITS : 0;
    bool optimizes = has_any(label->name, updates) && !strstr(label->name, "Copy");
    bool chooses = has_any(label->name, picks) && !strcasestr(label->name, "upsampl");
    return SIGN_LAUNCH | (optimizes ? SIGN_OPTIMIZER : 0) | (chooses ? SIGN_PICKS : 0);
}

/* How often a program polls is a matter of timing. */
static bool is_beat(const struct call *call)
{
    return did_run(call) && (is_work(call) || call->kind == KIND_OTHER ||
                             (call->kind == KIND_SYNC && !(call->tags & TAG_POLL)));
}

static uint32_t number_sign(struct signing *signing, const struct call *call, struct sign_key key,
                            unsigned traits)
{
    struct beats *beats = signing->beats;
    struct recent_sign *recent = &signing->recent[call->label];
    if (!recent->number || memcmp(&recent->key, &key, sizeof key) != 0)
        *recent =
            (struct recent_sign){key, catalog_number(&signing->numbers, &key, sizeof key, 1) + 1};
    if (recent->number > beats->sign_count) {
        beats->sign_list = make_room(beats->sign_list, beats->sign_count, sizeof(struct sign));
        beats->sign_list[beats->sign_count++] = (struct sign){
            .label = call->label, .place = call->place, .thread = call->thread, .traits = traits};
    }
    return recent->number - 1;
}

static void add_beat(struct signing *signing, const struct call *call)
{
    struct beats *beats = signing->beats;
    const struct call *before = beats->count ? beat_call(beats, beats->count - 1) : NULL;
    unsigned traits = signing->label_traits[call->label];
    /* A graph that is captured again is another by name, and one for each size of batch holds other
     * kernels. Yet they do the same, if the same line was captured. */
    struct sign_key key = {call->kind == KIND_GRAPH ? NONE : call->label, call->place, NONE,
                           beats->by_module ? module_of_call(beats->trace, call) : NONE};
    if (is_opened(call) && signing->opens_all)
        key.follows = graph_of(beats->trace, call)->first_place;
    if (before && (traits & signing->label_traits[before->label] & SIGN_OPTIMIZER)) {
        traits &= ~(unsigned)SIGN_OPTIMIZER;
        key.follows = NONE - 1;
    }
    beats->calls[beats->count] = (uint32_t)(call - beats->trace->calls);
    beats->signs[beats->count] = number_sign(signing, call, key, traits);
    struct sign *sign = &beats->sign_list[beats->signs[beats->count++]];
    sign->on_many_threads |= sign->thread != call->thread;
    if ((call->tags & TAG_BORROWED) && is_launch(call) && beats->trace->python)
        sign->traits |= SIGN_BACKWARD;
    if (call->kind == KIND_MEMCPY && call->bytes > BATCH_BYTES &&
        has_trait(beats->trace, call, UPLOADS))
        sign->traits |= SIGN_FEEDS;
}

/* cuDNN's tuner runs a candidate, synchronizes, runs it again and waits for an
 * event, all in one call of the program's. Gives the length of such a trial that ends with the last
 * beat, or 0. */
static uint32_t trial_length(const struct beats *beats)
{
    uint32_t last = beats->count - 1, launches = 0, place = beat_sign(beats, last)->place;
    const struct call *wait = beat_call(beats, last);
    if (wait->kind != KIND_SYNC || !beats->trace->python ||
        !strstr(label_at(beats->trace, wait->label)->api, "EventSynchronize"))
        return 0;
    while (launches < last && beat_call(beats, last - launches - 1)->kind != KIND_SYNC &&
           beat_sign(beats, last - launches - 1)->place == place)
        launches++;
    if (!launches || 2 * (uint64_t)launches >= last)
        return 0;
    const uint32_t *middle = &beats->signs[last - launches - 1];
    const struct sign *pause = &beats->sign_list[*middle];
    bool repeats = pause->place == place && *middle != beats->signs[last] &&
                   memcmp(middle - launches, middle + 1, launches * sizeof *middle) == 0;
    return repeats ? 2 * launches + 2 : 0;
}

/* Turns each beat's weight, which is at the next one's place, into sums. */
static void index_beats(struct beats *beats)
{
    for (uint32_t i = 0; i < beats->sign_count; i++)
        beats->sign_list[i].count = 0;
    for (uint32_t i = 0; i < beats->count; i++) {
        beats->weight_before[i + 1] += beats->weight_before[i];
        beats->sign_list[beats->signs[i]].count++;
    }
    uint32_t *next = beats->by_sign;
    for (struct sign *sign = beats->sign_list; sign < beats->sign_list + beats->sign_count;
         sign++) {
        sign->beats = next;
        next += sign->count;
        sign->count = 0;
    }
    for (uint32_t i = 0; i < beats->count; i++) {
        struct sign *sign = &beats->sign_list[beats->signs[i]];
        sign->beats[sign->count++] = i;
    }
}

/* Saving a model can take longer than a short run took to train it, and is a loop too. */
static void discount_teardown(struct beats *beats)
{
    bool trains = false;
    for (uint32_t i = 0; i < beats->sign_count; i++)
        trains |= beats->sign_list[i].traits & (SIGN_BACKWARD | SIGN_OPTIMIZER);
    for (uint32_t i = beats->count; trains && i && !is_launch(beat_call(beats, i - 1)); i--)
        beats->weight_before[i] = US;
}

void beats_make(struct beats *beats, const struct step_source *source, bool by_module)
{
    const struct trace *trace = source->trace;
    size_t room = (size_t)trace->call_count + 1;
    *beats = (struct beats){.trace = trace,
                            .bursts = source->has_ragged_start ? source->recorded : NULL,
                            .by_module = by_module,
                            .calls = allocate_array(room, sizeof(uint32_t)),
                            .signs = allocate_array(room, sizeof(uint32_t)),
                            .by_sign = allocate_array(room, sizeof(uint32_t)),
                            .weight_before = allocate_array(room, sizeof(double))};
    beats->sign_list = make_room(NULL, 0, sizeof(struct sign));
    struct signing signing = {
        .beats = beats,
        .recent = allocate_array(trace->labels.count, sizeof(struct recent_sign)),
        .label_traits = allocate_array(trace->labels.count, sizeof(unsigned))};
    for (uint32_t i = 0; i < trace->labels.count; i++)
        signing.label_traits[i] = traits_of_label(label_at(trace, i));

    signing.opens_all = trace->graphs.replay_count;
    for (uint32_t i = 0; signing.opens_all && i < trace->call_count; i++)
        signing.opens_all = trace->calls[i].kind != KIND_GRAPH ||
                            !is_timed_work(&trace->calls[i]) || is_opened(&trace->calls[i]);
    int64_t last_ns = 0, loaded_ns = -TUNING_PAUSE_NS;
    uint32_t loaded_at = 0;
    EACH_CALL(trace, call) {
        if (!trace->has_sites && call->kind == KIND_SETUP &&
            has_trait(trace, call, LOADS_COMPILED)) {
            while (call->start_ns - loaded_ns < TUNING_PAUSE_NS && loaded_at < beats->count)
                beats->weight_before[++loaded_at] /= TUNING_DISCOUNT;
            loaded_ns = call->start_ns;
            loaded_at = beats->count;
        }
        if (!is_beat(call) || spans_end_at(source->trials, call->start_ns) > call->start_ns)
            continue;
        add_beat(&signing, call);
        int64_t host_ns = up_to(call->start_ns + unblocked_ns(call) - last_ns, HEAVIEST_GAP_NS);
        beats->weight_before[beats->count] =
            (double)most(most(call->tags & TAG_FIRST ? 0 : host_ns, call->exec_ns), US);
        last_ns = most(last_ns, return_ns(call));
        beats->count -= trial_length(beats);
        loaded_at = (uint32_t)least(loaded_at, beats->count);
    }
    discount_teardown(beats);
    index_beats(beats);
    catalog_clear(&signing.numbers, NULL);
    free(signing.recent);
    free(signing.label_traits);
}

/* Keeps those of some threads, or all for NULL. */
static void rearrange(struct beats *beats, const bool *threads)
{
    struct keyed *order = allocate_array(beats->count, sizeof *order);
    uint32_t count = 0;
    for (uint32_t i = 0; i < beats->count; i++) {
        uint32_t thread = beat_call(beats, i)->thread;
        if (!threads || threads[thread])
            order[count++] = (struct keyed){.key = beats->by_thread ? thread : 0, .index = i};
    }
    order_sort(order, count);
    uint32_t *calls = allocate_array(count, sizeof *calls);
    uint32_t *signs = allocate_array(count, sizeof *signs);
    double *weights = allocate_array((size_t)count + 1, sizeof *weights);
    for (uint32_t i = 0; i < count; i++) {
        calls[i] = beats->calls[order[i].index];
        signs[i] = beats->signs[order[i].index];
        weights[i + 1] = beats_weight(beats, order[i].index, order[i].index + 1);
    }
    free(order);
    free(beats->calls);
    free(beats->signs);
    free(beats->weight_before);
    beats->calls = calls;
    beats->signs = signs;
    beats->weight_before = weights;
    beats->count = count;
    index_beats(beats);
}

void beats_keep_threads(struct beats *beats, const bool *threads)
{
    rearrange(beats, threads);
}

void beats_sort_by_thread(struct beats *beats)
{
    beats->by_thread = true;
    rearrange(beats, NULL);
}

/* Threads that only take turns change over once a turn. A pool that makes the copies for one
 * launching thread, as XLA's does, shares no launches. */
bool beats_are_of_workers(const struct beats *beats, uint32_t turns)
{
    int64_t launches = 0, shared = 0, changes = 0;
    for (uint32_t i = 0; i < beats->sign_count; i++) {
        const struct sign *sign = &beats->sign_list[i];
        launches += sign->traits & SIGN_LAUNCH ? sign->count : 0;
        shared += (sign->traits & SIGN_LAUNCH) && sign->on_many_threads ? sign->count : 0;
    }
    if (!reaches(shared, SAME_CODE_PERCENT, launches))
        return false;
    for (uint32_t i = 1; i < beats->count; i++)
        changes += beat_call(beats, i)->thread != beat_call(beats, i - 1)->thread;
    return changes > (int64_t)turns + beats->trace->threads.count;
}

void beats_release(struct beats *beats)
{
    free(beats->calls);
    free(beats->signs);
    free(beats->by_sign);
    free(beats->weight_before);
    free(beats->sign_list);
}
