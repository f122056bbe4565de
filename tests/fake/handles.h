/* The fake driver's memory. Like a real driver, it gives the handle of something that was destroyed
 * to the next of its kind. Under the device's lock. */
#ifndef FAKE_HANDLES_H
#define FAKE_HANDLES_H

#include <stddef.h>

/* Zeros. Never freed, and always reachable, so that any leak that is reported is the profiler's. */
void *allocate(size_t size);

/* The destroyed objects of one kind. */
struct spares {
    struct block *latest;
};

/* Holds what it held when it was destroyed, or zeros if it is new. */
void *handle_make(struct spares *spares, size_t size);
void handle_destroy(struct spares *spares, void *object);

#endif
