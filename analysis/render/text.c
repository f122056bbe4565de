/* The report for a terminal: the answer, then the tables, then what was profiled. */
#include "analysis/render/text.h"

#include "analysis/support/output.h"

static void print_legend(const struct report *report)
{
    if (report->marks_used)
        fputc('\n', report->page.out);
    for (size_t mark = 0; mark < MARK_COUNT; mark++)
        if (report->marks_used >> mark & 1)
            fprintf(report->page.out, "%c %s\n", marks[mark].sign, marks[mark].meaning);
}

static void print_sheet(struct report *report, enum sheet_id id)
{
    if (id == SHEET_SPLIT)
        text_split(report);
    else if (id == SHEET_FINDINGS)
        text_findings(report);
    else
        text_table(report, &sheets[id]);
}

static void print_warnings(const struct report *report, enum warning_kind from,
                           enum warning_kind to)
{
    const struct profile *profile = report->profile;
    text_warnings(&report->page, &profile->warnings, profile->process_count > 1, from, to);
}

static void print_whole(struct report *report)
{
    text_verdict(report);
    print_warnings(report, 0, FIRST_MILD_WARNING);
    /* The table of calls holds the other calls too. */
    for (enum sheet_id id = 0; id < SHEET_OTHER_CALLS; id++) {
        print_sheet(report, id);
        if (id == SHEET_FINDINGS && map_count(&report->profile->job.members) > 1)
            print_sheet(report, SHEET_RANKS);
        if (id == SHEET_TIMERS)
            print_warnings(report, FIRST_MILD_WARNING, WARNING_KIND_COUNT);
    }
    text_totals(report);
    text_head(report);
}

void render_text(const struct profile *profile, const struct view *view, FILE *out)
{
    struct report report = {profile, view, {out, output_wants_colour(out)}, 0};
    if (view->only) {
        print_sheet(&report, (enum sheet_id)(view->only - sheets));
        print_warnings(&report, 0, WARNING_KIND_COUNT);
    } else {
        print_whole(&report);
    }
    print_legend(&report);
}
