#include "analysis/audit/lost_rows.h"

#include "analysis/audit/warnings.h"
#include "analysis/support/units.h"

#include <inttypes.h>

/* Of .xlsx and .ods, and of .xls. */
static const int64_t sheet_heights[] = {1048576, 65536};

static void introduce(struct map *introduced, const char *text)
{
    if (*text)
        map_keep_text(introduced, text);
}

static void strike_off(struct map *introduced, const char *text)
{
    char *found = map_find(introduced, text, strlen(text));
    if (found)
        map_remove(introduced, found);
}

bool census_add(struct census *census, const struct row *row, struct problem *problem)
{
    census->end_is_last = false;
    if (row->kind != KIND_UNKNOWN) {
        census->has_ids |= row->id != UNMEASURED;
        census->has_first_id |= row->id == 0 || row->id == 1;
    }
    if (row->kind != KIND_META) {
        census->rows++;
        return true;
    }
    census->meta_rows++;
    census->has_format |= row_is_meta(row, META_FORMAT);
    census->end_is_last = row_is_meta(row, META_END);
    census->has_written_end |= census->end_is_last && row->id != UNMEASURED;
    if (row_is_meta(row, META_SYMBOL))
        introduce(&census->symbols, row->symbol);
    if (row_is_meta(row, META_SITE))
        introduce(&census->sites, row->site);
    if (!row_is_meta(row, META_ROWS))
        return true;
    if (!row_read_number(row, row->detail, META_ROWS, &census->recorded_rows, problem))
        return false;
    census->has_recorded_rows = census->recorded_rows != UNMEASURED;
    return true;
}

/* Each of these gives the evidence, which the caller frees, or NULL. */

static char *fills_a_sheet(const struct census *census, const struct ending *ending)
{
    int64_t rows = census->rows + census->meta_rows;
    for (size_t i = 0; !census->end_is_last && i < COUNT_OF(sheet_heights); i++)
        if (rows + 1 == sheet_heights[i] || rows + ending->header_line == sheet_heights[i])
            return format_text("the file ends at row %s, as a spreadsheet does",
                               units_count(sheet_heights[i]).text);
    return NULL;
}

static char *lacks_its_start(const struct census *census)
{
    bool lacks = !census->has_format && census->has_ids && !census->has_first_id;
    return lacks ? copy_text("the format row, with which every trace starts, is gone") : NULL;
}

/* The preload writes a `symbol` or `site` row just before the first row that needs it. */
static char *lacks_a_kernel(struct census *census, const struct trace *trace)
{
    for (uint32_t i = 0; i < trace->labels.count; i++)
        strike_off(&census->symbols, label_at(trace, i)->symbol);
    size_t count = map_count(&census->symbols);
    return count ? format_text("%zu %s a symbol row but no launch", count,
                               plural((int64_t)count, "kernel has", "kernels have"))
                 : NULL;
}

static char *lacks_a_site(struct census *census, const struct trace *trace)
{
    for (uint32_t i = 0; i < trace->places.count; i++)
        if (place_at(trace, i)->cell)
            strike_off(&census->sites, place_at(trace, i)->cell);
    size_t count = map_count(&census->sites);
    return count ? format_text("%zu %s a site row but no call", count,
                               plural((int64_t)count, "site has", "sites have"))
                 : NULL;
}

static char *lacks_a_range(const struct trace *trace)
{
    if (trace->absent_range_id == UNMEASURED)
        return NULL;
    return format_text("range %" PRId64 " has rows inside it but none of its own",
                       trace->absent_range_id);
}

/* The total is the sum over the rows, except that it also holds the cost of ranges. */
static char *lacks_own_time(const struct process *process, const struct trace *trace)
{
    const struct amount *sum = &process->calls_self_ns;
    bool lacks = !trace->range_count && sum->measured && sum->sum < process->self_ns;
    return lacks ? copy_text("the rows' self_ns adds up to less than the trace's total") : NULL;
}

static char *find_evidence(struct census *census, const struct process *process,
                           const struct trace *trace, const struct ending *ending)
{
    char *evidence = fills_a_sheet(census, ending);
    if (!evidence)
        evidence = lacks_its_start(census);
    /* Only a whole trace has a final row for all that it mentions. */
    if (evidence || !census->has_written_end || process->dropped_rows > 0)
        return evidence;
    if ((evidence = lacks_a_kernel(census, trace)) || (evidence = lacks_a_range(trace)) ||
        (evidence = lacks_a_site(census, trace)))
        return evidence;
    return lacks_own_time(process, trace);
}

static void compare_counts(const struct census *census, const char *path, struct map *warnings)
{
    int64_t lost = census->recorded_rows - census->rows;
    if (lost > 0)
        warnings_add(
            warnings, WARNING_LOST_ROWS, path, lost,
            "%s of the %s rows that were recorded %s missing, as after a filter or a "
            "spreadsheet's row limit, so counts and totals are too low and findings may be wrong",
            units_count(lost).text, units_count(census->recorded_rows).text,
            plural(lost, "is", "are"));
    else if (lost < 0)
        warnings_add(warnings, WARNING_LOST_ROWS, path, -lost,
                     "the file has %s more than the %s rows that were recorded, so counts and "
                     "totals may be too high",
                     units_count(-lost).text, units_count(census->recorded_rows).text);
}

void census_warn(struct census *census, const struct process *process, const struct trace *trace,
                 const struct ending *ending, struct map *warnings)
{
    if (census->has_recorded_rows) {
        compare_counts(census, process->path, warnings);
        return;
    }
    char *evidence = find_evidence(census, process, trace, ending);
    if (evidence)
        warnings_add(warnings, WARNING_LOST_ROWS, process->path, 1,
                     "rows seem to be missing, so counts and totals may be too low and findings "
                     "wrong: %s",
                     evidence);
    free(evidence);
}

void census_release(struct census *census)
{
    map_clear(&census->symbols, NULL);
    map_clear(&census->sites, NULL);
}
