/* Which traces get a timeline is known only once all have been read, and by then they have left
 * memory. A shelf gives them back: it holds those that it must, and reads the others again. */
#ifndef SYNCPROF_SKETCH_SHELF_H
#define SYNCPROF_SKETCH_SHELF_H

#include "analysis/model/process.h"
#include "analysis/model/study.h"
#include "analysis/timeline/extras.h"

/* Zeroed, it is empty. */
struct shelf {
    struct map held;
};

/* The last thing to do with a study. If it came from a pipe, or if no trace will be read after it,
 * the shelf takes its memory over and leaves it empty. But a file that was cut short is always read
 * again, for its pending rows, which a study lacks. */
void shelf_offer(struct shelf *shelf, const struct process *process, struct study *study,
                 bool is_last);

/* The extras have only their `end_ns`, unless the trace was read again for its pending rows. */
typedef void shelf_user(void *context, struct study *study, const struct extras *extras);

/* Calls `use` with the study of that process, which can be done once. If its trace can no longer be
 * read, prints why and gives false. */
bool shelf_lend(struct shelf *shelf, const struct process *process,
                const struct selection *selection, shelf_user *use, void *context);
bool shelf_holds(const struct shelf *shelf, const struct process *process);
void shelf_release(struct shelf *shelf);

#endif
