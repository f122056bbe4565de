/* The report for an issue or a pull request. */
#include "analysis/render/formats.h"

#include "analysis/render/escapes.h"
#include "analysis/render/figures.h"
#include "analysis/render/report_rows.h"

static void write_findings(const struct profile *profile, size_t rows, FILE *out)
{
    const struct finding *finding = map_first(&profile->findings.list);
    fprintf(out, "\n## Findings\n\n%s", finding ? "" : "None.\n");
    for (size_t i = 0; finding && i < rows; i++, finding = map_next(finding)) {
        fprintf(out, "%zu. **%s, %s.** ", i + 1, finding->kind, units_time(finding->time_ns).text);
        markdown_text(finding->message, out);
        fputs(" **Remedy:** ", out);
        markdown_text(finding->remedy, out);
        fputc('\n', out);
    }
}

static void write_row(const struct profile *profile, const struct sheet *sheet, const void *record,
                      unsigned *marks_used, FILE *out)
{
    bool is_gpu =
        sheet == &sheets[SHEET_SPLIT] && strcmp(((const struct slice *)record)->side, "gpu") == 0;
    fputs(is_gpu ? "| GPU: " : "| ", out);
    markdown_text(record_label(sheet, record), out);
    for (const struct column *column = sheet->columns; column->key; column++) {
        if (!heading_of(column, profile))
            continue;
        char *text = is_numeric(column) ? copy_text(figure_of_cell(column, record, marks_used).text)
                                        : cell_text(column, record);
        fputs(" | ", out);
        markdown_text(text, out);
        free(text);
    }
    fputs(" |\n", out);
}

static void write_sheet(const struct profile *profile, const struct sheet *sheet, size_t rows,
                        unsigned *marks_used, FILE *out)
{
    fprintf(out, "\n## %s\n\n| |", sheet->title);
    const struct column *whole =
        sheet == &sheets[SHEET_SPLIT] ? sheet_column(sheet, "time_ns") : NULL;
    for (const struct column *column = sheet->columns; column->key; column++)
        if (heading_of(column, profile))
            fprintf(out, " %s |", column == whole ? split_title(profile) : column->heading);
    fputs("\n|---|", out);
    for (const struct column *column = sheet->columns; column->key; column++)
        if (heading_of(column, profile))
            fputs(is_numeric(column) ? "--:|" : "---|", out);
    fputc('\n', out);
    const void *record = map_first(sheet_records(sheet, profile));
    for (size_t i = 0; record && i < rows; i++, record = map_next(record))
        write_row(profile, sheet, record, marks_used, out);
}

static void write_steps(const struct profile *profile, FILE *out)
{
    if (!profile->model.pace.count)
        return;
    char *text = steps_figures(profile), *details = steps_details(profile);
    append_text(&text, "%s%s.", *details ? "; " : "", details);
    markdown_paragraph("Steps", text, out);
    free(text);
    free(details);
    text = phases_text(profile);
    if (*text)
        markdown_paragraph("Phases", text, out);
    free(text);
}

static void write_bursts(const struct profile *profile, FILE *out)
{
    char *text = bursts_figures(profile);
    if (*text) {
        append_text(&text, ".");
        markdown_paragraph(bursts_title(profile), text, out);
    }
    free(text);
}

void render_markdown(const struct profile *profile, const struct view *view, FILE *out)
{
    if (!view->only) {
        fputs("# syncprof report\n", out);
        markdown_paragraph("Verdict", profile->verdict.message, out);
        write_steps(profile, out);
        write_bursts(profile, out);
        if (profile->processes->command)
            markdown_paragraph("Command", profile->processes->command, out);
    }
    for (const struct warning *each = map_first(&profile->warnings); each;
         each = next_new_warning(each)) {
        char *text = folded_warning_text(each, profile->process_count > 1);
        markdown_paragraph("Warning", text, out);
        free(text);
    }

    unsigned marks_used = 0;
    for (enum sheet_id id = 0; id < SHEET_COUNT; id++) {
        const struct sheet *sheet = &sheets[id];
        size_t count = map_count(sheet_records(sheet, profile));
        size_t rows = view_rows(view, sheet, SIZE_MAX);
        bool usual = id == SHEET_FINDINGS || shows_traffic(profile, id) ||
                     (count > (id == SHEET_RANKS) && id != SHEET_OTHER_CALLS && id < SHEET_STEPS) ||
                     (count && (id == SHEET_IDLE || id == SHEET_GRAPHS || id == SHEET_BURSTS ||
                                is_breakdown(id)));
        if (view->only ? view->only != sheet : !usual)
            continue;
        if (id == SHEET_FINDINGS)
            write_findings(profile, rows, out);
        else
            write_sheet(profile, sheet_for_people(sheet, profile), rows, &marks_used, out);
        if (count > rows)
            fprintf(out, "\nAnd %zu more.\n", count - rows);
    }
    for (size_t mark = 0; mark < MARK_COUNT; mark++)
        if (marks_used >> mark & 1)
            fprintf(out, "\n\\%c %s\n", marks[mark].sign, marks[mark].meaning);
}
