/* One row of a trace, whatever file it came from. See docs/reference/trace-format.md. */
#ifndef SYNCPROF_INPUT_ROW_H
#define SYNCPROF_INPUT_ROW_H

#include "analysis/support/measure.h"
#include "analysis/support/message.h"
#include "format/trace.h"

#include <stddef.h>

/* A kind from a later version. Only `line` and `kind_text` are read from its rows. */
#define KIND_UNKNOWN KIND_COUNT

/* An absent number is UNMEASURED and absent text is "". Text lasts until the next read. */
struct row {
    int64_t line;
    enum trace_kind kind;
    unsigned tags;
    const char *kind_text, *api, *name, *symbol, *grid, *block, *site, *detail;
    int64_t id, pid, tid, device, stream, range;
    int64_t start_ns, api_ns, self_ns, blocked_ns, queue_ns, exec_ns, gpu_start_ns;
    int64_t weight; /* at least 1 */
    int64_t bytes;
};

extern const char *const column_names[COLUMN_COUNT];
extern const char *const kind_names[KIND_COUNT];
extern const char *const tag_names[TAG_COUNT];

/* Finds a word among `names`, ignoring case and spaces around it. Gives `count` if it is not. */
size_t find_word(const char *word, size_t length, const char *const *names, size_t count);

/* Whether this is the meta row of a key. */
bool row_is_meta(const struct row *row, const char *key);

/* Reads a number in the row's `detail`, or a part of it, exactly. A problem names it as `what`. */
bool row_read_number(const struct row *row, const char *text, const char *what, int64_t *value,
                     struct problem *problem);

/* A copy, which the caller frees, of a key's value in `detail`, percent-decoded; or "". */
char *row_detail(const struct row *row, const char *key);

/* A key's value in `detail`; UNMEASURED if it is absent, negative or not a number. */
int64_t row_detail_number(const struct row *row, const char *key);

/* What a pending row or a node stands for; or KIND_UNKNOWN. */
enum trace_kind row_detail_kind(const struct row *row);
/* Whether a node's row has its launch and its times. */
bool row_is_placed_node(const struct row *row);
/* Where the numbers begin that PyTorch's emit_nvtx puts after a range's name; or NULL. */
const char *range_numbers_in(const char *name);
/* Whether this is a range's row, final or pending. */
bool row_is_about_range(const struct row *row);

#endif
