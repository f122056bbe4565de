#include "preload/writer/rows.h"

#include "preload/base/settings.h"
#include "preload/clocks/readings.h"
#include "preload/ranges/range.h"
#include "preload/writer/csv.h"
#include "preload/writer/file/audience.h"
#include "preload/writer/summary.h"

static void begin_row(uint64_t id, enum trace_kind kind, const char *api, const char *name,
                      const struct note *note, struct site *site)
{
    if (site)
        site_introduce(site);
    /* A range may outlast a block, whose file would then seem to show a hang. */
    if (kind != KIND_PENDING)
        audience_include_span(note->time_ns, note->time_ns);
    csv_begin_row(id, kind);
    csv_add_word(COLUMN_API, 0, api);
    csv_text(COLUMN_NAME, name);
    csv_number(COLUMN_PID, settings.pid);
    csv_number(COLUMN_TID, note->tid);
    csv_time(COLUMN_START_NS, note->time_ns);
}

static void write_place(uint64_t range_id, const struct site *site, unsigned tags)
{
    if (range_id)
        csv_count(COLUMN_RANGE, range_id);
    if (site)
        site_write_cell(site);
    csv_tags(tags);
}

static void begin_range_row(uint64_t id, enum trace_kind kind, const struct range *range)
{
    char name[TRACE_NAME_MAX + 1];
    csv_shorten(name, sizeof name, range->name);
    begin_row(id, kind, range->api, name, &range->opened, range->site);
}

static void end_range_row(const struct range *range)
{
    char domain[TRACE_NAME_MAX + 1];
    csv_shorten(domain, sizeof domain, range->domain ? range->domain->bytes : "");
    if (*domain)
        csv_detail_text(DETAIL_DOMAIN, domain);
    csv_end_row();
}

void range_row_write(const struct range *range, int64_t end_ns)
{
    begin_range_row(range->id, KIND_RANGE, range);
    csv_number(COLUMN_API_NS, end_ns - range->opened.time_ns);
    write_place(range->parent_id, range->site, range->tags);
    end_range_row(range);
    summary_add_self(range->self_ns);
}

void range_row_write_pending(const struct range *range)
{
    begin_range_row(csv_new_id(), KIND_PENDING, range);
    write_place(range->parent_id, range->site, range->tags);
    csv_detail_count(DETAIL_OF, range->id);
    csv_detail_word(DETAIL_KIND, csv_kind_name(KIND_RANGE));
    end_range_row(range);
}

void clock_row_write(const struct reading *reading, uint64_t range_id, unsigned tags)
{
    const struct clock_read *read = &reading->read;
    begin_row(csv_new_id(), KIND_CLOCK, read->api, read->clock, &reading->note, read->site);
    csv_number(COLUMN_API_NS, 0);
    csv_number(COLUMN_SELF_NS, reading->self_ns);
    write_place(range_id, read->site, tags);
    csv_detail_word(DETAIL_EDGE, read->edge);
    csv_detail_count(DETAIL_FOLDED, reading->folded);
    csv_end_row();
    summary_add_self(reading->self_ns);
}
