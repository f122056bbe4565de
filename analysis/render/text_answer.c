#include "analysis/render/text.h"

/* More would push the first of them off the screen. */
#define TOP_FINDINGS 5

void text_verdict(struct report *report)
{
    page_paragraph(&report->page, STYLE_HEADING, "Verdict    ", report->profile->verdict.message);
}

static void print_slice(const struct report *report, const struct slice *slice, int words_columns)
{
    bool guessed = report->profile->model.wall.gpu_estimated && strcmp(slice->side, "gpu") == 0;
    fprintf(report->page.out, "  %-*s%c%8s %6s %9s %6s", words_columns, slice->words,
            guessed ? marks[MARK_ESTIMATED].sign : ' ', units_time(slice->time_ns).text,
            units_per_mille(slice->per_mille).text, units_time(slice->steady_ns).text,
            units_per_mille(slice->steady_per_mille).text);
}

/* The host's lines, with the GPU's beside the first of them. */
void text_split(struct report *report)
{
    const struct wall *wall = &report->profile->model.wall;
    FILE *out = report->page.out;
    const struct slice *host = map_first(&report->profile->slices), *gpu = host;
    for (size_t i = 0; i < PART_COUNT; i++)
        gpu = map_next(gpu);
    fputc('\n', out);
    page_styled(&report->page, STYLE_HEADING, "Where the time went  ");
    fprintf(out, "%16s %16s    ", "whole run", "after warm-up");
    page_styled(&report->page, STYLE_HEADING, "GPU");
    fprintf(out, "%19s %16s\n", "whole run", "after warm-up");
    for (size_t i = 0; i < PART_COUNT; i++, host = map_next(host)) {
        print_slice(report, host, 19);
        if (gpu) {
            fputs("    ", out);
            print_slice(report, gpu, 4);
            gpu = map_next(gpu);
        }
        fputc('\n', out);
    }
    size_t count = report->profile->process_count, workers = report->profile->model.workers;
    if (workers && workers < count)
        fprintf(out, "  Summed over the %zu of %zu processes that gave the GPU work.\n", workers,
                count);
    else if (count > 1)
        fprintf(out, "  Summed over %zu processes.\n", count);
    report->marks_used |= (unsigned)wall->gpu_estimated << MARK_ESTIMATED;
    if (reaches(wall->before_cuda_ns + wall->after_gpu_ns, NOTABLE_PERCENT, wall->whole.wall_ns))
        fprintf(out,
                "  Start-up includes %s before the first CUDA call and %s after the last GPU "
                "work.\n",
                units_time(wall->before_cuda_ns).text, units_time(wall->after_gpu_ns).text);
}

static void print_finding(const struct report *report, const struct finding *finding, size_t rank)
{
    char lead[32], indent[32];
    snprintf(lead, sizeof lead, "%3zu  ", rank);
    snprintf(indent, sizeof indent, "%*s", (int)strlen(lead), "");
    char *title = format_text("%s, %s", finding->kind, units_time(finding->time_ns).text);
    if (finding->saving_ns == 0)
        append_text(&title, " (nothing to save)");
    if (*finding->site)
        append_text(&title, ", at %s", finding->site);
    if (*finding->function && *finding->function != '<' &&
        !strstr(finding->site, finding->function))
        append_text(&title, " in %.*s", (int)most((int64_t)strcspn(finding->function, "("), 1),
                    finding->function);
    if (*finding->range)
        append_text(&title, ", in range `%s`", finding->range);
    if (finding->processes > 1)
        append_text(&title, ", the worst of %s processes", units_count(finding->processes).text);
    page_paragraph(&report->page, STYLE_NAME, lead, title);
    free(title);
    page_paragraph(&report->page, STYLE_PLAIN, indent, finding->message);
    snprintf(lead, sizeof lead, "%.20s-> ", indent);
    page_paragraph(&report->page, STYLE_PLAIN, lead, finding->remedy);
}

void text_findings(struct report *report)
{
    const struct map *findings = &report->profile->findings.list;
    const struct finding *finding = map_first(findings);
    fputc('\n', report->page.out);
    page_styled(&report->page, STYLE_HEADING, "Findings");
    fputs(finding ? "\n" : "   None.\n", report->page.out);
    size_t rows = view_rows(report->view, &sheets[SHEET_FINDINGS], TOP_FINDINGS);
    for (size_t i = 0; finding && i < rows; i++, finding = map_next(finding))
        print_finding(report, finding, i + 1);
    text_more(&report->page, map_count(findings), rows, "--limit all");
}
