/* A diff for spreadsheets: a row for each measure of each change, and for each gate. */
#include "analysis/render/diff_formats.h"

#include "analysis/render/diff_rows.h"
#include "analysis/render/escapes.h"
#include "analysis/support/containers.h"

/* What the rows of one change or gate have in common. */
struct row_start {
    const struct change *change;
    const char *section, *status;
    double limit_percent;
};

static void write_number(double number, FILE *out)
{
    fputc(',', out);
    if (!isnan(number))
        fputs(units_real(number).text, out);
}

static void write_row(const struct row_start *start, const char *measure,
                      const struct comparison *comparison, enum unit unit, FILE *out)
{
    if (!comparison->measured)
        return;
    const struct change *change = start->change;
    bool moved = change->status != STATUS_SAME && change->subject != SUBJECT_TOTAL;
    const char *const texts[] = {start->section,
                                 subjects[change->subject].key,
                                 change->name,
                                 change->symbol,
                                 change->sites[OLD],
                                 change->sites[NEW],
                                 change->warmup ? "warmup" : "steady",
                                 start->status,
                                 moved ? measures[change->lead].phase : "",
                                 change->moved_from ? change->moved_from->label : "",
                                 measure};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        fputs(i ? "," : "", out);
        csv_text(texts[i], out);
    }
    double fields[COMPARISON_FIELDS];
    comparison_fields(comparison, unit, fields);
    for (size_t i = 0; i < COMPARISON_FIELDS; i++)
        write_number(fields[i], out);
    fprintf(out, ",%d", comparison->changed);
    write_number(moved ? round(change->impact_ns) : NAN, out);
    write_number(start->limit_percent, out);
    fputc('\n', out);
}

static void write_change(const struct change *change, FILE *out)
{
    const struct row_start start = {change, sections[change->section].key,
                                    status_keys[change->status], NAN};
    for (enum measure measure = 0; measure < SHOWN_MEASURES; measure++)
        write_row(&start, measures[measure].key, &change->of[measure], measures[measure].unit, out);
    for (enum per_call each = 0; each < PER_CALL_COUNT; each++)
        write_row(&start, per_call_keys[each], &change->each[each], UNIT_NS, out);
}

void render_diff_csv(const struct diff *diff, size_t limit, FILE *out)
{
    fputs("section,table,name,symbol,old_site,site,stage,status,phase,moved_from,measure", out);
    for (size_t i = 0; i < COMPARISON_FIELDS; i++)
        fprintf(out, ",%s", comparison_keys[i]);
    fputs(",changed,impact_ns,limit_percent\n", out);
    for (const struct gate *gate = map_first(&diff->gates); gate; gate = map_next(gate))
        write_row(
            &(struct row_start){gate->change, "gates", gate_keys[gate->result], gate->percent},
            measures[gate->measure].key, &gate->comparison, measures[gate->measure].unit, out);
    for (enum section section = 0; section < SECTION_NONE; section++) {
        struct listing listing = listing_of(diff, section, limit, false);
        for (size_t i = 0; i < listing.count; i++)
            write_change(listing.list[i], out);
        free(listing.list);
    }
}
