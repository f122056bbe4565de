/* There can be tens of millions of events, so these do without printf and the stream's lock. */
#include "analysis/timeline/chrome_json.h"

#include "analysis/render/json_writer.h"

static void put_text(FILE *out, const char *text)
{
    while (*text)
        fputc_unlocked(*text++, out);
}

/* Perfetto 52 takes any quote after a backslash as escaped, and then refuses the whole file. */
static void put_string(FILE *out, const char *text)
{
    size_t bytes = strlen(text);
    bool ends_in_backslash = bytes && text[bytes - 1] == '\\';
    fputc_unlocked('"', out);
    json_escape(out, text, bytes - ends_in_backslash);
    put_text(out, ends_in_backslash ? "\\u005c\"" : "\"");
}

/* Of a number that is not negative. */
static void put_digits(FILE *out, int64_t number, int at_least)
{
    char digits[sizeof "9223372036854775807"];
    int count = 0;
    for (; number || count < at_least; number /= 10)
        digits[count++] = (char)('0' + number % 10);
    while (count)
        fputc_unlocked(digits[--count], out);
}

static void put_number(FILE *out, const char *before, int64_t number)
{
    put_text(out, before);
    put_digits(out, number, 1);
}

/* The format counts microseconds. */
static void put_time(FILE *out, const char *before, int64_t time_ns)
{
    put_number(out, before, time_ns / US);
    fputc_unlocked('.', out);
    put_digits(out, time_ns % US, 3);
}

static void begin_event(struct chrome_json *json, const char *phase, const char *name)
{
    put_text(json->out, json->has_events ? ",\n{\"ph\":\"" : "\n{\"ph\":\"");
    json->has_events = true;
    put_text(json->out, phase);
    put_text(json->out, "\",\"name\":");
    put_string(json->out, name);
    put_number(json->out, ",\"pid\":", json->seat->number);
}

static void put_key(FILE *out, const char *key, bool *is_first)
{
    put_text(out, *is_first ? "\"" : ",\"");
    *is_first = false;
    put_text(out, key);
    put_text(out, "\":");
}

static void put_tags(FILE *out, unsigned tags)
{
    static const char *const names[] = {TRACE_TAGS(TRACE_TEXT) TIMELINE_TAG_NAMES};
    const char *before = "\"";
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (tags >> i & 1) {
            put_text(out, before);
            put_text(out, names[i]);
            before = "|";
        }
    }
    fputc_unlocked('"', out);
}

static void end_event(FILE *out, const struct fact *facts, size_t count, unsigned tags)
{
    put_text(out, ",\"args\":{");
    bool is_first = true;
    for (size_t i = 0; i < count; i++) {
        const struct fact *fact = &facts[i];
        if (fact->text ? !*fact->text : fact->number < 0)
            continue;
        put_key(out, fact->key, &is_first);
        if (fact->text)
            put_string(out, fact->text);
        else
            put_digits(out, fact->number, 1);
    }
    if (tags) {
        put_key(out, "tags", &is_first);
        put_tags(out, tags);
    }
    put_text(out, "}}");
}

static void put_metadata(struct chrome_json *json, const char *name, int64_t track,
                         const struct fact *facts, size_t count)
{
    begin_event(json, "M", name);
    put_number(json->out, ",\"tid\":", track);
    end_event(json->out, facts, count, 0);
}

static void put_turn(struct chrome_json *json, const char *name, int64_t number)
{
    put_metadata(json, name, number, &(struct fact){"sort_index", .number = number}, 1);
}

void chrome_json_begin(struct chrome_json *json, FILE *out, const struct seat *seats, size_t count)
{
    /* Perfetto takes a track that has its process's number for the main thread. */
    *json = (struct chrome_json){.out = out, .last_track = (int64_t)count};
    put_text(out, "{\"traceEvents\":[");
    for (const struct seat *seat = seats; seat < seats + count; seat++) {
        const struct fact facts[] = {{"name", .text = seat->name},
                                     {"path", .text = seat->path},
                                     {"offset_ns", .number = seat->offset_ns}};
        json->seat = seat;
        put_metadata(json, "process_name", seat->number, facts, COUNT_OF(facts));
        put_turn(json, "process_sort_index", seat->number);
    }
}

void chrome_json_enter(struct chrome_json *json, const struct seat *seat)
{
    json->seat = seat;
    json->first_chain = json->last_chain + 1;
}

int64_t chrome_json_track(struct chrome_json *json, const char *name)
{
    int64_t track = ++json->last_track;
    put_metadata(json, "thread_name", track, &(struct fact){"name", .text = name}, 1);
    put_turn(json, "thread_sort_index", track);
    return track;
}

/* Separate flow events would double the file, and find their slices only by time. */
static void put_arrows(struct chrome_json *json, const struct slice_event *slice)
{
    int64_t chain = json->first_chain + slice->chain;
    json->last_chain = most(json->last_chain, chain);
    put_number(json->out, ",\"bind_id\":", chain);
    if (slice->ends_arrow)
        put_text(json->out, ",\"flow_in\":true");
    if (slice->begins_arrow)
        put_text(json->out, ",\"flow_out\":true");
}

void chrome_json_slice(struct chrome_json *json, const struct slice_event *slice)
{
    FILE *out = json->out;
    begin_event(json, "X", slice->name);
    put_number(out, ",\"tid\":", slice->track);
    put_text(out, ",\"cat\":");
    put_string(out, slice->category);
    put_time(out, ",\"ts\":", json->seat->offset_ns + slice->start_ns);
    put_time(out, ",\"dur\":", slice->end_ns - slice->start_ns);
    if (slice->ends_arrow || slice->begins_arrow)
        put_arrows(json, slice);
    end_event(out, slice->facts, slice->fact_count, slice->tags);
}

void chrome_json_end(struct chrome_json *json)
{
    put_text(json->out, "\n]}\n");
}
