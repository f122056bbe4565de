/* A diff for a terminal, in one screen. */
#include "analysis/render/diff_formats.h"

#include "analysis/render/diff_rows.h"
#include "analysis/render/text.h"
#include "analysis/support/output.h"

/* A pattern can gate hundreds of kernels. */
#define TOP_GATES 5

static void print_owned(const struct page *page, enum style style, const char *lead, char *text)
{
    page_paragraph(page, style, lead, text);
    free(text);
}

static void print_gates(const struct diff *diff, const struct page *page, size_t limit)
{
    static const char *const leads[] = {[GATE_PASSED] = "Passed     ",
                                        [GATE_INCONCLUSIVE] = "Unsure     ",
                                        [GATE_FAILED] = "FAILED     "};
    size_t rows = limit ? limit : TOP_GATES;
    const struct gate *gate = map_first(&diff->gates);
    for (size_t i = 0; gate && i < rows; i++, gate = map_next(gate))
        page_paragraph(page, gate->result == GATE_PASSED ? STYLE_PLAIN : STYLE_WARNING,
                       leads[gate->result], gate->message);
    text_more(page, map_count(&diff->gates), rows, "--limit all");
}

static void print_causes(const struct diff *diff, const struct page *page,
                         const struct listing *listing)
{
    fputc('\n', page->out);
    page_styled(page, STYLE_HEADING, sections[SECTION_CAUSES].title);
    if (!listing->count)
        fprintf(page->out, "   %s", no_causes_text(diff, listing));
    fputc('\n', page->out);
    for (size_t i = 0; i < listing->count; i++) {
        char lead[32], indent[32];
        snprintf(lead, sizeof lead, "%3zu  ", i + 1);
        snprintf(indent, sizeof indent, "%*s", (int)strlen(lead), "");
        print_owned(page, STYLE_NAME, lead, cause_title(diff, listing->list[i]));
        page_paragraph(page, STYLE_PLAIN, indent, listing->list[i]->message);
    }
}

static void print_table(const struct diff *diff, const struct page *page, enum section section,
                        const struct listing *listing)
{
    char *title = section_title(diff, section);
    struct table table;
    table_begin(&table, title, row_headings, row_figure_count(diff));
    for (size_t i = 0; i < listing->count; i++) {
        struct figure figures[ROW_FIGURES];
        row_figures(diff, listing->list[i], figures);
        char *label = row_label(listing->list[i]);
        table_add_row(&table, label, figures);
        free(label);
    }
    table_end(&table, page);
    free(title);
}

void render_diff_text(const struct diff *diff, size_t limit, FILE *out)
{
    const struct page page = {out, output_wants_colour(out)};
    diff = diff_for_people(diff);
    page_paragraph(&page, STYLE_HEADING, "Verdict    ", diff->verdict);
    print_gates(diff_of_sums(diff), &page, limit);
    for (enum side_id id = 0; id < SIDES; id++)
        if (diff->sides[id].straggler)
            page_paragraph(&page, STYLE_PLAIN, id == OLD ? "Old job    " : "New job    ",
                           diff->sides[id].straggler);
    text_warnings(&page, &diff->warnings, true, 0, FIRST_MILD_WARNING);
    for (enum section section = 0; section < SECTION_UNCHANGED; section++) {
        struct listing listing = listing_of(diff, section, limit, true);
        if (section == SECTION_CAUSES)
            print_causes(diff, &page, &listing);
        else if (listing.count)
            print_table(diff, &page, section, &listing);
        text_more(&page, listing.count + listing.left_out, listing.count, "--limit all");
        free(listing.list);
    }
    text_warnings(&page, &diff->warnings, true, FIRST_MILD_WARNING, WARNING_KIND_COUNT);
    fputc('\n', out);
    print_owned(&page, STYLE_PLAIN, "Old        ", side_text(diff, OLD));
    print_owned(&page, STYLE_PLAIN, "New        ", side_text(diff, NEW));
    print_owned(&page, STYLE_PLAIN, "", diff_legend(diff));
}
