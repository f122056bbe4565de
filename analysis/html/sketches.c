/* Bars and blocks are runs of bare numbers, which web/sketch.js unpacks in the same order. */
#include "analysis/html/sketches.h"

#include "analysis/html/room.h"

static const char *const ink_keys[INK_COUNT] = {
    [INK_STARTUP] = "startup",     [INK_LAUNCH] = "launch_overhead",
    [INK_TRANSFERS] = "transfers", [INK_ALLOCATION] = "allocation",
    [INK_WAITING] = "waiting",     [INK_KERNEL] = "kernel",
    [INK_COPY] = "copy",           [INK_OTHER] = "other",
    [INK_RANGE] = "range",         [INK_CLOCK] = "clock",
    [INK_ACTIVITY] = "host_code"};

static const struct {
    const char *key;
    enum ink first_ink, last_ink;
} track_kinds[TRACK_KIND_COUNT] = {
    [TRACK_RANGES] = {"ranges", INK_RANGE, INK_RANGE},
    [TRACK_CLOCKS] = {"clocks", INK_CLOCK, INK_CLOCK},
    [TRACK_THREAD] = {"thread", INK_STARTUP, INK_WAITING},
    [TRACK_ACTIVITIES] = {"activities", INK_ACTIVITY, INK_ACTIVITY},
    [TRACK_STREAM] = {"stream", INK_KERNEL, INK_OTHER},
    [TRACK_NODES] = {"nodes", INK_KERNEL, INK_COPY},
    [TRACK_GPU_RANGES] = {"gpu_ranges", INK_RANGE, INK_RANGE},
};

static int64_t index_or_none(uint32_t index)
{
    return index == NONE ? UNMEASURED : index;
}

/* Straight to the stream, so that UNMEASURED takes two bytes and not four. */
static void write_numbers(struct json *json, const int64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        fprintf(json->out, json->has_members ? ",%jd" : "%jd", (intmax_t)numbers[i]);
        json->has_members = true;
    }
}

void html_stretch(struct json *json, const char *key, struct stretch stretch)
{
    json_open(json, key, '[');
    write_numbers(json, (const int64_t[]){stretch.from_ns, stretch.to_ns}, 2);
    json_close(json, ']');
}

void html_step_place(struct json *json, const struct step_place *step)
{
    json_number(json, "index", step->index);
    json_flag(json, "usual", step->is_typical);
    html_stretch(json, "calls", step->calls);
    html_stretch(json, "time", step->time);
    json_number(json, "first_call", step->first_call);
    json_number(json, "end_call", step->end_call);
    json_number(json, "tid", step->tid);
}

static void write_step(struct json *json, const char *key, const struct step_place *step)
{
    if (!step->index)
        return;
    json_open(json, key, '{');
    html_step_place(json, step);
    json_close(json, '}');
}

static void write_bars(struct json *json, const struct track *track)
{
    json_open(json, "bars", '[');
    int64_t last_ns = 0;
    for (size_t i = 0; i < track->bar_count; i++) {
        const struct bar *bar = &track->bars[i];
        const int64_t numbers[] = {
            bar->from_ns - last_ns,    bar->length_ns,  bar->look, bar->source,
            index_or_none(bar->range), bar->blocked_ns, bar->bytes};
        write_numbers(json, numbers, COUNT_OF(numbers));
        last_ns = bar->from_ns;
    }
    json_close(json, ']');
}

static void write_blocks(struct json *json, const struct track *track)
{
    enum ink first = track_kinds[track->kind].first_ink, last = track_kinds[track->kind].last_ink;
    json_open(json, "inks", '[');
    for (enum ink ink = first; ink <= last; ink++)
        json_text(json, NULL, ink_keys[ink]);
    json_close(json, ']');
    json_open(json, "blocks", '[');
    int64_t last_ns = 0;
    for (size_t i = 0; i < track->block_count; i++) {
        const struct block *block = &track->blocks[i];
        if (!block->count)
            continue;
        const int64_t numbers[] = {block->from_ns - last_ns, block->to_ns - block->from_ns,
                                   block->count};
        write_numbers(json, numbers, COUNT_OF(numbers));
        write_numbers(json, &block->inks_ns[first], last - first + 1);
        last_ns = block->from_ns;
    }
    json_close(json, ']');
}

static void write_tracks(struct json *json, const struct sketch *sketch)
{
    json_open(json, "tracks", '[');
    for (size_t i = 0; i < sketch->track_count; i++) {
        const struct track *track = &sketch->tracks[i];
        json_open(json, NULL, '{');
        json_text(json, "kind", track_kinds[track->kind].key);
        payload_text(json, "name", track->name);
        json_number(json, "tid", track->tid);
        write_bars(json, track);
        write_blocks(json, track);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_look(struct json *json, const struct look *look)
{
    json_open(json, NULL, '[');
    json_text(json, NULL, ink_keys[look->ink]);
    const int64_t numbers[] = {look->name, look->api, look->site, look->estimated,
                               look->filtered_out};
    write_numbers(json, numbers, COUNT_OF(numbers));
    for (unsigned tag = 0; tag < TAG_COUNT; tag++)
        if (look->tags >> tag & 1)
            json_text(json, NULL, tag_names[tag]);
    json_close(json, ']');
}

static void write_wait(struct json *json, const struct sketch *sketch, const struct wait *wait)
{
    json_open(json, NULL, '[');
    json_number(json, NULL, wait->call);
    json_number(json, NULL, wait->text);
    for (size_t track = 0; track < sketch->track_count; track++)
        if (wait->tracks >> track & 1)
            json_number(json, NULL, (int64_t)track);
    json_close(json, ']');
}

static void write_sketch(struct json *json, const void *context)
{
    const struct sketch *sketch = context;
    json_open(json, NULL, '{');
    payload_text(json, "title", sketch->title);
    html_stretch(json, "extent", sketch->extent);
    html_stretch(json, "steady", sketch->steady);
    json_flag(json, "per", sketch->steps_are_ranges);
    write_step(json, "typical", &sketch->typical);
    json_number(json, "calls", sketch->calls);
    json_number(json, "summed_calls", sketch->summed_calls);
    json_open(json, "pauses", '[');
    for (size_t i = 0; i < sketch->pause_count; i++)
        html_stretch(json, NULL, sketch->pauses[i]);
    json_close(json, ']');
    write_tracks(json, sketch);
    json_open(json, "texts", '[');
    for (uint32_t i = 0; i < sketch->texts.count; i++)
        payload_text(json, NULL, catalog_at(&sketch->texts, i));
    json_close(json, ']');
    json_open(json, "looks", '[');
    for (uint32_t i = 0; i < sketch->looks.count; i++)
        write_look(json, catalog_at(&sketch->looks, i));
    json_close(json, ']');
    json_open(json, "waits", '[');
    for (size_t i = 0; i < sketch->wait_count; i++)
        write_wait(json, sketch, &sketch->waits[i]);
    json_close(json, ']');
    json_close(json, '}');
}

static size_t bytes_of(const struct sketch *sketch)
{
    return payload_write(write_sketch, sketch, NULL);
}

const struct room html_room = {TIMELINES_BYTES, bytes_of};

void html_timelines(struct json *json, const struct album *album)
{
    json_open(json, "timelines", '[');
    for (size_t i = 0; i < album->count; i++)
        write_sketch(json, &album->sketches[i]);
    json_close(json, ']');
}

void html_moments(struct json *json, const struct album *album, const void *about)
{
    json_open(json, "moments", '[');
    for (size_t i = 0; i < album->count; i++) {
        const struct moment *moment = sketch_moment(&album->sketches[i], about);
        if (!moment)
            continue;
        json_open(json, NULL, '{');
        json_number(json, "timeline", (int64_t)i);
        json_flag(json, "found", moment->found);
        html_stretch(json, "mark", moment->mark);
        html_stretch(json, "view", moment->view);
        json_number(json, "call", index_or_none(moment->call));
        json_flag(json, "on_gpu", moment->on_gpu);
        write_step(json, "step", &moment->step);
        json_close(json, '}');
    }
    json_close(json, ']');
}
