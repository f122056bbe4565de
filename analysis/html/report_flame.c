#include "analysis/html/report_flame.h"

#include "analysis/html/room.h"

/* The page has room for only so many frames. Those that are left out still count in their callers.
 */
struct pruned {
    const struct flame *flame;
    int64_t (*totals_ns)[WEIGHT_COUNT];
    struct keyed *order; /* by the largest share that each has of any weight; parents first */
};

static void sum_up(struct pruned *pruned)
{
    const struct flame *flame = pruned->flame;
    int64_t whole_ns[WEIGHT_COUNT] = {0};
    for (uint32_t i = flame->nodes.count; i--;) {
        const struct flame_node *node = flame_node_at(flame, i);
        int64_t *outer_ns = node->parent == NONE ? whole_ns : pruned->totals_ns[node->parent];
        for (enum weight weight = 0; weight < WEIGHT_COUNT; weight++) {
            add_capped(&pruned->totals_ns[i][weight], node->self_ns[weight]);
            add_capped(&outer_ns[weight], pruned->totals_ns[i][weight]);
        }
    }
    for (uint32_t i = 0; i < flame->nodes.count; i++) {
        int64_t share = 0;
        for (enum weight weight = 0; weight < WEIGHT_COUNT; weight++)
            share = most(share, scale(pruned->totals_ns[i][weight], INT32_MAX, whole_ns[weight]));
        pruned->order[i] = (struct keyed){-share, i, i};
    }
    order_sort(pruned->order, flame->nodes.count);
}

static void write_weights(struct json *json, const struct pruned *pruned)
{
    json_open(json, "weights", '[');
    for (enum weight weight = 0; weight < WEIGHT_COUNT; weight++) {
        int64_t total_ns = 0;
        for (uint32_t i = 0; i < pruned->flame->nodes.count; i++)
            add_capped(&total_ns, flame_node_at(pruned->flame, i)->self_ns[weight]);
        json_open(json, NULL, '{');
        json_text(json, "key", weight_words[weight].key);
        json_text(json, "words", weight_words[weight].words);
        json_number(json, "total_ns", total_ns);
        json_flag(json, "estimated",
                  pruned->flame->is_estimated && (weight == WEIGHT_GPU || weight == WEIGHT_IDLE));
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_flame(struct json *json, const void *context, size_t rows)
{
    const struct pruned *pruned = context;
    const struct flame *flame = pruned->flame;
    uint32_t *places = allocate_array(flame->nodes.count, sizeof *places);
    uint32_t *name_places = allocate_array(flame->names.count, sizeof *name_places), names = 0;
    json_open(json, "flame", '{');
    write_weights(json, pruned);
    json_number(json, "left_out", (int64_t)(flame->nodes.count - rows));
    json_open(json, "names", '[');
    for (size_t i = 0; i < rows; i++) {
        uint32_t name = flame_node_at(flame, pruned->order[i].index)->name;
        if (!name_places[name]) {
            payload_text(json, NULL, flame_name_at(flame, name));
            name_places[name] = ++names;
        }
    }
    json_close(json, ']');
    json_open(json, "frames", '[');
    for (uint32_t i = 0; i < rows; i++) {
        uint32_t index = pruned->order[i].index;
        const struct flame_node *node = flame_node_at(flame, index);
        places[index] = i + 1;
        json_open(json, NULL, '[');
        json_number(json, NULL, node->parent == NONE ? 0 : places[node->parent]);
        json_number(json, NULL, name_places[node->name] - 1);
        json_number(json, NULL, node->kind);
        for (enum weight weight = 0; weight < WEIGHT_COUNT; weight++)
            json_number(json, NULL, pruned->totals_ns[index][weight]);
        json_close(json, ']');
    }
    json_close(json, ']');
    json_close(json, '}');
    free(places);
    free(name_places);
}

void html_flame(struct json *json, const struct flame *flame)
{
    size_t count = flame->nodes.count;
    if (!count)
        return;
    struct pruned pruned = {flame, allocate_array(count, sizeof *pruned.totals_ns),
                            allocate_array(count, sizeof *pruned.order)};
    sum_up(&pruned);
    payload_list(json, (struct list){write_flame, &pruned, count, 0, USUAL_FRAMES, FLAME_BYTES});
    free(pruned.totals_ns);
    free(pruned.order);
}
