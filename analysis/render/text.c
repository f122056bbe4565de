/* The report for a terminal: the answer, then the tables, then what was profiled. */
#include "analysis/render/text.h"

#include "analysis/render/escapes.h"
#include "analysis/support/output.h"

/* Of the first screen: the most that warnings take, and what `run` prints around it. */
#define WARNING_LINES 14
#define ENDING_LINES 4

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
        text_findings(report, SIZE_MAX);
    else
        text_table(report, &sheets[id]);
}

/* Gives the first warning that it left out, or NULL. */
static const struct warning *print_first_screen(struct report *report, enum warning_kind below,
                                                size_t lines)
{
    const struct profile *profile = report->profile;
    struct report top = *report;
    struct draft_page draft;
    page_draft(&draft, &report->page);
    top.page = draft.page;
    text_verdict(&top);
    text_steps(&top);
    text_bursts(&top);
    size_t left = SIZE_MAX;
    page_settle(&draft, &report->page, &left);
    lines -= (size_t)least((int64_t)(SIZE_MAX - left), (int64_t)lines);

    const struct warning *first = map_first(&profile->warnings), *warning = first;
    size_t room = WARNING_LINES;
    /* The verdict says more of a job's hang than each rank's pending calls do. */
    below = profile->job.hang.is_stuck ? WARNING_OLDEST_UNFINISHED : below;
    for (; warning && warning->kind < below; warning = next_new_warning(warning)) {
        page_draft(&draft, &report->page);
        fputs(warning == first ? "\n" : "", draft.page.out);
        text_warning(&draft.page, warning, profile->process_count > 1);
        if (!page_settle(&draft, &report->page, &room))
            break;
    }
    text_findings(report, lines - (size_t)least((int64_t)(WARNING_LINES - room), (int64_t)lines));
    return warning;
}

static void print_later_warnings(const struct report *report, const struct warning *warning)
{
    size_t count = 0;
    for (; warning; warning = next_new_warning(warning)) {
        fputs(count ? "" : "\n", report->page.out);
        if (count++ < TOP_WARNINGS)
            text_warning(&report->page, warning, report->profile->process_count > 1);
    }
    text_more(&report->page, count, TOP_WARNINGS, "--format json");
}

static void print_whole(struct report *report)
{
    const struct warning *later = print_first_screen(report, FIRST_MILD_WARNING, SCREEN_LINES);
    if (map_count(&report->profile->job.members) > 1)
        print_sheet(report, SHEET_RANKS);
    for (enum sheet_id id = SHEET_DEVICES; id <= SHEET_COLLECTIVES; id++)
        if (shows_traffic(report->profile, id))
            print_sheet(report, id);
    if (!report->profile->steps.bursts.are_stretches)
        print_sheet(report, SHEET_BURSTS);
    print_sheet(report, SHEET_SPLIT);
    print_sheet(report, SHEET_IDLE);
    print_sheet(report, SHEET_GRAPHS);
    for (enum sheet_id id = SHEET_PHASES; is_breakdown(id); id++)
        print_sheet(report, id);
    /* The table of calls holds the other calls too. */
    for (enum sheet_id id = SHEET_RANGES; id < SHEET_OTHER_CALLS; id++) {
        print_sheet(report, id);
        if (id == SHEET_TIMERS)
            print_later_warnings(report, later);
    }
    text_totals(report);
    text_head(report);
}

void render_brief(const struct profile *profile, FILE *out)
{
    struct report report = {profile, &(struct view){0}, {out, output_wants_colour(out)}, 0, true};
    const struct warning *later =
        print_first_screen(&report, WARNING_KIND_COUNT, SCREEN_LINES - ENDING_LINES);
    fprintf(out, "\nFor the tables%s:\n  syncprof report", later ? " and more warnings" : "");
    for (size_t i = 0; i < profile->process_count; i++) {
        fputc(' ', out);
        shell_path(profile->processes[i].path, out);
    }
    fputc('\n', out);
}

void render_text(const struct profile *profile, const struct view *view, FILE *out)
{
    struct report report = {profile, view, {out, output_wants_colour(out)}, 0, false};
    if (view->only) {
        print_sheet(&report, (enum sheet_id)(view->only - sheets));
        print_later_warnings(&report, map_first(&profile->warnings));
    } else {
        print_whole(&report);
    }
    print_legend(&report);
}
