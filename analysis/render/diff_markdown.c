/* A diff for a pull request. */
#include "analysis/render/diff_formats.h"

#include "analysis/audit/warnings.h"
#include "analysis/render/diff_rows.h"
#include "analysis/render/escapes.h"

#include <stdlib.h>

/* A comment has room for more than a screen, but not for everything. */
#define USUAL_ROWS 10

static void write_owned(char *text, FILE *out)
{
    markdown_text(text, out);
    free(text);
}

static void write_more(size_t left_out, FILE *out)
{
    if (left_out)
        fprintf(out, "\nAnd %zu more.\n", left_out);
}

static void write_head(const struct diff *diff, size_t rows, FILE *out)
{
    static const char *const leads[] = {[GATE_PASSED] = "Gate passed",
                                        [GATE_INCONCLUSIVE] = "Gate unsure",
                                        [GATE_FAILED] = "Gate failed"};
    fputs("# syncprof diff\n", out);
    markdown_paragraph("Verdict", diff->verdict, out);
    size_t count = 0;
    const struct map *gates = &diff_of_sums(diff)->gates;
    for (const struct gate *gate = map_first(gates); gate; gate = map_next(gate))
        if (count++ < rows)
            markdown_paragraph(leads[gate->result], gate->message, out);
    write_more(count > rows ? count - rows : 0, out);
    for (enum side_id id = 0; id < SIDES; id++)
        if (diff->sides[id].straggler)
            markdown_paragraph(id == OLD ? "Old job" : "New job", diff->sides[id].straggler, out);
    count = 0;
    for (const struct warning *each = map_first(&diff->warnings); each; each = map_next(each)) {
        char *text = warning_text(each, true);
        if (count++ < rows)
            markdown_paragraph("Warning", text, out);
        free(text);
    }
    write_more(count > rows ? count - rows : 0, out);
}

static void write_causes(const struct diff *diff, const struct listing *listing, FILE *out)
{
    fprintf(out, "\n## %s\n\n", sections[SECTION_CAUSES].title);
    if (!listing->count)
        fprintf(out, "%s\n", no_causes_text(diff, listing));
    for (size_t i = 0; i < listing->count; i++) {
        fprintf(out, "%zu. **", i + 1);
        write_owned(cause_title(diff, listing->list[i]), out);
        fputs(":** ", out);
        markdown_text(listing->list[i]->message, out);
        fputc('\n', out);
    }
}

static void write_table(const struct diff *diff, enum section section,
                        const struct listing *listing, FILE *out)
{
    size_t columns = row_figure_count(diff);
    fputs("\n## ", out);
    write_owned(section_title(diff, section), out);
    fputs("\n\n| |", out);
    for (size_t column = 0; column < columns; column++)
        fprintf(out, " %s |", row_headings[column].text);
    fputs("\n|---|", out);
    for (size_t column = 0; column < columns; column++)
        fputs("--:|", out);
    for (size_t i = 0; i < listing->count; i++) {
        struct figure figures[ROW_FIGURES];
        row_figures(diff, listing->list[i], figures);
        fputs(*listing->list[i]->label == ' ' ? "\n| &emsp;" : "\n| ", out);
        write_owned(row_label(listing->list[i]), out);
        for (size_t column = 0; column < columns; column++) {
            fputs(" | ", out);
            markdown_text(figures[column].text, out);
        }
        fputs(" |", out);
    }
    fputc('\n', out);
}

void render_diff_markdown(const struct diff *diff, size_t limit, FILE *out)
{
    size_t rows = limit ? limit : USUAL_ROWS;
    diff = diff_for_people(diff);
    write_head(diff, rows, out);
    for (enum section section = 0; section < SECTION_UNCHANGED; section++) {
        struct listing listing = listing_of(diff, section, rows, true);
        if (section == SECTION_CAUSES)
            write_causes(diff, &listing, out);
        else if (listing.count)
            write_table(diff, section, &listing, out);
        write_more(listing.left_out, out);
        free(listing.list);
    }
    for (enum side_id id = 0; id < SIDES; id++) {
        fprintf(out, "\n**%s:** ", side_titles[id]);
        write_owned(side_text(diff, id), out);
        fputc('\n', out);
    }
    fputc('\n', out);
    write_owned(diff_legend(diff), out);
    fputc('\n', out);
}
