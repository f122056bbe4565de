#include "analysis/render/text.h"

#include "analysis/render/report_rows.h"

/* More would push the first of them off the screen. */
#define TOP_FINDINGS 5
/* A blank line, the heading, and the count of those that are left out. */
#define FRAME_LINES 3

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

static void print_note(void *out, const char *lead, const char *text)
{
    fprintf(out, "  %s%s\n", lead, text);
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
    fprintf(out, "%16s %16s    ", split_title(report->profile), "after warm-up");
    page_styled(&report->page, STYLE_HEADING, "GPU");
    fprintf(out, "%19s %16s\n", split_title(report->profile), "after warm-up");
    for (size_t i = 0; i < PART_COUNT; i++, host = map_next(host)) {
        print_slice(report, host, 19);
        if (gpu) {
            fputs("    ", out);
            print_slice(report, gpu, 4);
            gpu = map_next(gpu);
        }
        fputc('\n', out);
    }
    report->marks_used |= (unsigned)wall->gpu_estimated << MARK_ESTIMATED;
    list_split_notes(report->profile, print_note, out);
}

static void print_finding(const struct page *page, const struct finding *finding, size_t rank)
{
    char lead[32], indent[32];
    snprintf(lead, sizeof lead, "%3zu  ", rank);
    snprintf(indent, sizeof indent, "%*s", (int)strlen(lead), "");
    char *title = format_text("%s, %s", finding->kind, units_time(finding->time_ns).text);
    if (finding->saving_ns == 0)
        append_text(&title, " (nothing to save)");
    char *where = finding_whereabouts(finding);
    append_text(&title, "%s", where);
    free(where);
    page_paragraph(page, STYLE_NAME, lead, title);
    free(title);
    page_paragraph(page, STYLE_PLAIN, indent, finding->message);
    snprintf(lead, sizeof lead, "%.20s-> ", indent);
    page_paragraph(page, STYLE_PLAIN, lead, finding->remedy);
}

void text_findings(struct report *report, size_t lines)
{
    const struct map *findings = &report->profile->findings.list;
    const struct finding *finding = map_first(findings);
    fputc('\n', report->page.out);
    page_styled(&report->page, STYLE_HEADING, "Findings");
    fputs(finding ? "\n" : "   None.\n", report->page.out);
    size_t rows = view_rows(report->view, &sheets[SHEET_FINDINGS], TOP_FINDINGS), shown = 0;
    lines = report->view->limit ? SIZE_MAX : lines > FRAME_LINES ? lines - FRAME_LINES : 0;
    for (; finding && shown < rows; shown++, finding = map_next(finding)) {
        struct draft_page draft;
        page_draft(&draft, &report->page);
        print_finding(&draft.page, finding, shown + 1);
        if (page_settle(&draft, &report->page, &lines))
            continue;
        if (!shown)
            print_finding(&report->page, finding, ++shown);
        break;
    }
    text_more(&report->page, map_count(findings), shown,
              report->is_brief ? "report --limit all" : "--limit all");
}
