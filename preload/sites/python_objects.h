/* Reads instances and dictionaries that another thread may be changing. Any thread that has a
 * workspace, between peek_begin and peek_end. What cannot be read comes out as 0 or "". */
#ifndef SYNCPROF_PYTHON_OBJECTS_H
#define SYNCPROF_PYTHON_OBJECTS_H

#include "preload/sites/peek.h"

struct dict_walk {
    uintptr_t entry, entry_bytes, values, remaining;
    uintptr_t key, value, value_slot; /* of the item that dict_next came to */
};

/* Takes anything, and finds no items in what is no dictionary. */
struct dict_walk dict_begin(uintptr_t dict);
bool dict_next(struct dict_walk *walk);

/* Where an instance points to its __dict__, which is cleared as it is freed; or 0. */
uintptr_t object_dict_slot(uintptr_t object);
/* One that is in the instance's own __dict__. */
uintptr_t object_attribute(uintptr_t object, const char *name);
void object_class_name(uintptr_t object, char *name, size_t room);

#endif
