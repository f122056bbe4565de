#include "analysis/watch/screen.h"

#include "analysis/render/page.h"
#include "analysis/support/containers.h"
#include "analysis/support/output.h"
#include "analysis/support/utf8.h"
#include "analysis/watch/words.h"

#include <sys/ioctl.h>

#define LEAD_COLUMNS 11
#define FEWEST_COLUMNS (LEAD_COLUMNS + 8)
#define USUAL_ROWS 24
#define RANK_ROWS 8

/* What a short terminal keeps: each of these before any of the next. */
enum need {
    NEED_STATE,
    NEED_SLOWDOWN,
    NEED_ANSWER,
    NEED_FINDING,
    NEED_DOUBT,
    NEED_RANKS,
    NEED_DETAIL,
    NEED_COUNT
};

struct screen {
    size_t columns, rows;
    struct line {
        const char *lead;
        char *text; /* printable, and it fits */
        enum style style;
        enum need need;
    } * lines;
    size_t count;
};

static size_t room_of(const struct screen *screen)
{
    return screen->columns - LEAD_COLUMNS;
}

static void add_line(struct screen *screen, struct line line)
{
    screen->lines = make_room(screen->lines, screen->count, sizeof line);
    screen->lines[screen->count++] = line;
}

static void add_space(struct screen *screen)
{
    add_line(screen, (struct line){"", copy_text(""), .need = NEED_DETAIL});
}

/* Cut to one line. It frees the text. */
static void add_cut(struct screen *screen, struct line line)
{
    char *printable = utf8_printable(line.text);
    free(line.text);
    if (utf8_width(printable) > room_of(screen)) {
        printable[utf8_fit(printable, room_of(screen) - strlen("..."))] = '\0';
        append_text(&printable, "...");
    }
    line.text = printable;
    add_line(screen, line);
}

/* Wrapped as a report's paragraph would be behind a lead that leaves it our room. */
static void add_wrapped(struct screen *screen, struct line line)
{
    size_t indent = PAGE_COLUMNS - room_of(screen);
    char *lead = format_text("%*s", (int)indent, "");
    struct draft_page draft;
    page_draft(&draft, &(struct page){0});
    page_paragraph(&draft.page, STYLE_PLAIN, lead, line.text);
    if (fclose(draft.page.out) != 0)
        memory_exhausted();
    free(line.text);
    for (const char *at = draft.text; *at; at = strchr(at, '\n') + 1, line.lead = "") {
        line.text = format_text("%.*s", (int)strcspn(at + indent, "\n"), at + indent);
        add_line(screen, line);
    }
    free(draft.text);
    free(lead);
}

/* From 0 to the longest, so that a bar's height is its time. */
static void append_chart(char **text, const int64_t *times_ns, size_t count)
{
    int64_t top_ns = 0, sum_ns = 0;
    for (size_t i = 0; i < count; i++) {
        top_ns = most(top_ns, times_ns[i]);
        add_capped(&sum_ns, times_ns[i]);
    }
    /* Steps that are all alike are drawn half high, which leaves room for a rise to show. */
    top_ns = most(top_ns, scale(sum_ns, 2, (int64_t)count));
    for (size_t i = 0; i < count; i++) {
        int64_t halves = scale(times_ns[i], 2 * (int64_t)PAGE_BARS, top_ns);
        append_text(text, "%s", page_bar((halves - 1) / 2));
    }
}

static void add_job(struct screen *screen, const struct watch *watch)
{
    const struct process *process = NULL;
    EACH_MEMBER_OF(&watch->crew, each)
        if (!process && is_listed_rank(watch, each))
            process = &each->opening.process;
    if (process)
        add_cut(screen,
                (struct line){"Job", copy_text(process->command ? process->command : process->path),
                              .need = NEED_DETAIL});
    bool is_bad = watch->state == STATE_HUNG || watch->state == STATE_IDLE ||
                  watch->state == STATE_DIED || watch->state == STATE_CUT_SHORT;
    add_wrapped(screen, (struct line){"State", state_text(watch),
                                      is_bad ? STYLE_WARNING : STYLE_HEADING, NEED_STATE});
    if (*watch->run.hang.finding.remedy)
        add_wrapped(screen, (struct line){"", format_text("-> %s", watch->run.hang.finding.remedy),
                                          .need = NEED_FINDING});
}

static void add_slowdown(struct screen *screen, const struct told_finding *slowdown)
{
    if (!*slowdown->kind)
        return;
    bool lasts = slowdown->ended_ns == UNMEASURED;
    add_wrapped(screen, (struct line){"Slowdown", copy_text(slowdown->message),
                                      lasts ? STYLE_WARNING : STYLE_PLAIN,
                                      lasts ? NEED_SLOWDOWN : NEED_DOUBT});
    if (lasts)
        add_wrapped(screen,
                    (struct line){"", format_text("-> %s", slowdown->remedy), .need = NEED_DOUBT});
}

static void add_trend(struct screen *screen, const struct insight *run, bool has_bursts)
{
    size_t count = (size_t)least((int64_t)run->trend_count, (int64_t)room_of(screen));
    const struct trend_point *first = run->trend + run->trend_count - count;
    int64_t times_ns[TREND_POINTS], least_ns = INT64_MAX, most_ns = 0;
    if (count < 2)
        return;
    for (size_t i = 0; i < count; i++) {
        times_ns[i] = first[i].step_ns;
        least_ns = least(least_ns, times_ns[i]);
        most_ns = most(most_ns, times_ns[i]);
    }
    char *text = copy_text("");
    append_chart(&text, times_ns, count);
    add_line(screen, (struct line){"Trend", text, .need = NEED_ANSWER});
    add_wrapped(screen,
                (struct line){"",
                              format_text("median step of %zu %s since %s UTC: least %s, most %s",
                                          count, has_bursts ? "bursts" : "stretches",
                                          utc_time(first->time_ns).text, units_time(least_ns).text,
                                          units_time(most_ns).text),
                              .need = NEED_DETAIL});
}

static void add_phases(struct screen *screen, const char *text)
{
    for (const char *line = text; *line; line = text) {
        int length = page_take_phrases(&text, room_of(screen));
        add_cut(screen, (struct line){"", format_text("%.*s", length, line), .need = NEED_DETAIL});
    }
}

static void add_steps(struct screen *screen, const struct reading *present)
{
    if (!present->steps) {
        add_wrapped(screen,
                    (struct line){"Steps", copy_text("No whole step shows in this stretch."),
                                  .need = NEED_ANSWER});
        return;
    }
    char *text = copy_text(present->step_figures);
    int64_t room = (int64_t)room_of(screen) - (int64_t)strlen(text) - 2;
    size_t count = (size_t)up_to(room, (int64_t)present->chart_columns);
    if (count > 1) {
        append_text(&text, "  ");
        append_chart(&text, present->chart_ns + present->chart_columns - count, count);
    }
    (count > 1 ? add_line : add_wrapped)(screen, (struct line){"Steps", text, .need = NEED_ANSWER});
    if (*present->phases)
        add_phases(screen, present->phases);
}

static void add_present(struct screen *screen, const struct watch *watch)
{
    const struct reading *present = &watch->run.present;
    bool has_bursts = false;
    EACH_MEMBER_OF(&watch->crew, each)
        has_bursts |= each->feed.period_ns > 0;
    if (!present->to_ns)
        return;
    add_space(screen);
    char *text = format_text("%s up to %s UTC", units_time(present->to_ns - present->from_ns).text,
                             utc_time(present->to_ns).text);
    if (watch->now_ns - present->to_ns >= PRESENT_NS / 2)
        append_text(&text, ", %s ago", time_in_words(watch->now_ns - present->to_ns).text);
    add_wrapped(screen, (struct line){"Measured", text, .need = NEED_FINDING});
    if (*present->verdict)
        add_wrapped(screen, (struct line){"Verdict", copy_text(present->verdict), STYLE_HEADING,
                                          NEED_ANSWER});
    add_steps(screen, present);
    add_trend(screen, &watch->run, has_bursts);
    if (present->gpu_per_mille != UNMEASURED)
        add_wrapped(
            screen,
            (struct line){
                "GPU",
                format_text("works for %s%s of %s", present->is_estimated ? "about " : "",
                            present->gpu_share.text,
                            present->is_of_step ? "a typical step" : "the time after warm-up"),
                .need = NEED_ANSWER});
    const struct told_finding *finding = &present->finding;
    if (!*finding->kind)
        return;
    add_space(screen);
    add_wrapped(screen,
                (struct line){"Finding", format_text("%s%s", finding->kind, finding->whereabouts),
                              STYLE_NAME, NEED_ANSWER});
    add_wrapped(screen, (struct line){"", copy_text(finding->message), .need = NEED_FINDING});
    add_wrapped(screen,
                (struct line){"", format_text("-> %s", finding->remedy), .need = NEED_DETAIL});
}

static bool is_straggler(const struct follower *follower)
{
    return follower->share.role && strcmp(follower->share.role, "straggler") == 0;
}

static void add_rank(struct screen *screen, const struct follower *follower, bool stands_out,
                     const char *lead)
{
    const struct process *process = &follower->opening.process;
    char *name = process_name(process);
    char *text = format_text("%-8s %-9s", name, state_names[follower->state]);
    free(name);
    if (follower->share.gpu_per_mille != UNMEASURED)
        append_text(&text, " GPU %4s", units_share(follower->share.gpu_per_mille, 1000).text);
    if (follower->share.wait_per_mille != UNMEASURED)
        append_text(&text, ", waits for others %4s",
                    units_share(follower->share.wait_per_mille, 1000).text);
    if (is_straggler(follower))
        append_text(&text, ", straggler");
    if (process->host)
        append_text(&text, "  on %s", process->host);
    add_cut(screen, (struct line){lead, text, stands_out ? STYLE_WARNING : STYLE_PLAIN,
                                  stands_out ? NEED_FINDING : NEED_RANKS});
}

/* Those that stand out come first. */
static void add_ranks(struct screen *screen, const struct watch *watch)
{
    int64_t counts[STATE_COUNT] = {0}, count = 0, shown = 0;
    EACH_MEMBER_OF(&watch->crew, each) {
        bool is_listed = is_listed_rank(watch, each);
        counts[each->state] += is_listed;
        count += is_listed;
    }
    if (count < 2)
        return;
    char *text = copy_text("");
    for (enum state state = 0; state < STATE_COUNT; state++)
        if (counts[state])
            append_text(&text, "%s%s %s", *text ? ", " : "", units_count(counts[state]).text,
                        state_names[state]);
    add_space(screen);
    add_wrapped(screen, (struct line){"Ranks", text, .need = NEED_ANSWER});
    for (int pass = 0; pass < 2; pass++) {
        EACH_MEMBER_OF(&watch->crew, each) {
            bool stands_out = is_straggler(each) || 2 * counts[each->state] <= count;
            if (stands_out == !pass && is_listed_rank(watch, each) && shown++ < RANK_ROWS)
                add_rank(screen, each, stands_out, "");
        }
    }
}

static void add_doubt(void *context, const char *kind, const char *message)
{
    struct screen *screen = context;
    (void)kind;
    if (screen->lines[screen->count - 1].need != NEED_DOUBT)
        add_space(screen);
    add_wrapped(screen, (struct line){"Warning", copy_text(message), STYLE_WARNING, NEED_DOUBT});
}

/* The last row is the cursor's, and some terminals wrap on reaching the last column. */
static struct screen screen_of(FILE *out)
{
    struct winsize size = {0};
    ioctl(fileno(out), TIOCGWINSZ, &size);
    int64_t columns = size.ws_col ? size.ws_col - 1 : PAGE_COLUMNS;
    return (struct screen){.columns = (size_t)most(least(columns, PAGE_COLUMNS), FEWEST_COLUMNS),
                           .rows = (size_t)most((size.ws_row ? size.ws_row : USUAL_ROWS) - 1, 1)};
}

static void print_lines(const struct screen *screen, const struct page *page, const char *ending)
{
    size_t wanted[NEED_COUNT] = {0}, left = screen->rows;
    for (size_t i = 0; i < screen->count; i++)
        wanted[screen->lines[i].need]++;
    for (enum need need = 0; need < NEED_COUNT; need++) {
        wanted[need] = wanted[need] < left ? wanted[need] : left;
        left -= wanted[need];
    }
    for (const struct line *line = screen->lines; line < screen->lines + screen->count; line++) {
        if (!wanted[line->need])
            continue;
        wanted[line->need]--;
        fprintf(page->out, "%-*s", *line->text ? LEAD_COLUMNS : 0, line->lead);
        page_styled(page, line->style, line->text);
        fputs(ending, page->out);
    }
}

void draw_screen(const struct watch *watch, enum drawing drawing, FILE *out)
{
    struct screen screen = screen_of(out);
    add_job(&screen, watch);
    add_slowdown(&screen, &watch->run.history.finding);
    add_present(&screen, watch);
    add_ranks(&screen, watch);
    list_doubts(watch, add_doubt, &screen);

    for (size_t i = 0; drawing == DRAW_FIRST && i <= screen.rows; i++)
        fputc('\n', out);
    if (drawing == DRAW_ONCE)
        screen.rows = SIZE_MAX;
    fputs(drawing == DRAW_ONCE ? "" : "\033[H", out);
    print_lines(&screen, &(struct page){out, output_wants_colour(out)},
                drawing == DRAW_ONCE ? "\n" : "\033[K\n");
    fputs(drawing == DRAW_ONCE ? "" : "\033[J", out);
    for (size_t i = 0; i < screen.count; i++)
        free(screen.lines[i].text);
    free(screen.lines);
}
