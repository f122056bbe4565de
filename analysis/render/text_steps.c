/* The steps on the first screen. */
#include "analysis/render/text.h"

#include "analysis/render/report_rows.h"

#define INDENT "           "

/* Growth is drawn to scale. Otherwise noise should look flat, and one stall must not flatten the
 * others, so each bar stands for a range of multiples of the median. */
static const char *bar_for(const struct profile *profile, int64_t time_ns)
{
    static const int least_percent[PAGE_BARS - 1] = {60, 140, 200, 300, 450, 700, 1000};
    int64_t top_ns = profile->findings.growth.last_ns, level = 0, highest = PAGE_BARS - 1;
    if (top_ns)
        return page_bar(scale(time_ns, PAGE_BARS, top_ns));
    while (level < highest && reaches(time_ns, least_percent[level], profile->model.pace.median_ns))
        level++;
    return page_bar(level);
}

static void print_phases(const struct report *report)
{
    char *text = phases_text(report->profile);
    for (const char *line = text, *next = text; *line; line = next)
        fprintf(report->page.out, INDENT "%.*s\n",
                page_take_phrases(&next, PAGE_COLUMNS - strlen(INDENT)), line);
    free(text);
}

/* To scale from the quickest, but never so enlarged that a machine's drift looks like a change. */
static const char *bar_for_burst(const struct burst_table *bursts, int64_t time_ns)
{
    int64_t highest = PAGE_BARS - 1;
    int64_t range_ns = most(bursts->most_ns - bursts->least_ns, bursts->least_ns);
    int64_t level = 1 + scale(time_ns - bursts->least_ns, highest - 1, range_ns);
    return time_ns ? page_bar(level) : " ";
}

void text_bursts(struct report *report)
{
    const struct burst_table *bursts = &report->profile->steps.bursts;
    char *text = bursts_figures(report->profile), lead[sizeof INDENT];
    snprintf(lead, sizeof lead, "%-11s", bursts_title(report->profile));
    if (*text)
        page_paragraph(&report->page, STYLE_PLAIN, lead, text);
    if (*text && bursts->most_ns) {
        fprintf(report->page.out, INDENT "%s ", bursts->from);
        for (size_t i = 0; i < bursts->chart_columns; i++)
            fputs(bar_for_burst(bursts, bursts->chart_ns[i]), report->page.out);
        fprintf(report->page.out, " %s\n", bursts->to);
    }
    free(text);
}

void text_steps(struct report *report)
{
    const struct profile *profile = report->profile;
    const struct pace *pace = &profile->model.pace;
    if (!pace->count)
        return;
    char *text = steps_figures(profile);
    for (size_t i = 0; pace->count > 1 && i < profile->steps.chart_columns; i++)
        append_text(&text, "%s%s", i ? "" : "  ", bar_for(profile, profile->steps.chart_ns[i]));
    fprintf(report->page.out, "Steps      %s\n", text);
    free(text);
    text = steps_details(profile);
    if (*text)
        page_paragraph(&report->page, STYLE_PLAIN, INDENT, text);
    free(text);
    print_phases(report);
}
