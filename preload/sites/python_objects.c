#include "preload/sites/python_objects.h"

#include "preload/sites/interpreter.h"
#include "preload/sites/python_code.h"

#define WORD sizeof(uintptr_t)

/* Before 3.11 the keys do not say how wide their indexes are. */
static uintptr_t index_bytes(uintptr_t keys)
{
    if (interpreter.layout.minor >= 11)
        return (uintptr_t)1 << (byte_at(ANOTHERS, keys + KEYS_LOG_INDEX_BYTES) & 31);
    uintptr_t size = word_at(ANOTHERS, keys + OLD_KEYS_SIZE);
    return size * (size <= UINT8_MAX ? 1 : size <= UINT16_MAX ? 2 : 4);
}

struct dict_walk dict_begin(uintptr_t dict)
{
    const struct python_layout *layout = &interpreter.layout;
    uintptr_t flags =
        dict ? word_at(ANOTHERS, word_at(ANOTHERS, dict + OBJECT_TYPE) + TYPE_FLAGS) : 0;
    if (!(flags & TYPE_IS_DICT))
        return (struct dict_walk){0};
    uintptr_t keys = word_at(ANOTHERS, dict + DICT_KEYS),
              values = word_at(ANOTHERS, dict + DICT_VALUES);
    uintptr_t count = word_at(ANOTHERS, keys + layout->keys_count);
    bool has_hashes = layout->minor < 11 || !byte_at(ANOTHERS, keys + KEYS_KIND);
    return (struct dict_walk){.entry = keys + layout->keys_count + WORD + index_bytes(keys) +
                                       has_hashes * WORD,
                              .values = values ? values + layout->values_start : 0,
                              .remaining = count < MAX_DICT_ITEMS ? count : MAX_DICT_ITEMS,
                              .entry_bytes = (2 + has_hashes) * WORD};
}

bool dict_next(struct dict_walk *walk)
{
    while (walk->remaining) {
        walk->remaining--;
        walk->key = word_at(ANOTHERS, walk->entry);
        walk->value_slot = walk->values ? walk->values : walk->entry + WORD;
        walk->value = word_at(ANOTHERS, walk->value_slot);
        walk->entry += walk->entry_bytes;
        walk->values += walk->values ? WORD : 0;
        if (walk->key && walk->value)
            return true;
    }
    return false;
}

uintptr_t object_dict_slot(uintptr_t object)
{
    uintptr_t type = word_at(ANOTHERS, object + OBJECT_TYPE);
    if (interpreter.layout.minor >= 11 &&
        (word_at(ANOTHERS, type + TYPE_FLAGS) & TYPE_MANAGES_DICT))
        return object - MANAGED_DICT_BEFORE;
    intptr_t offset = (intptr_t)word_at(ANOTHERS, type + TYPE_DICT_OFFSET);
    return offset > 0 ? object + (uintptr_t)offset : 0;
}

/* In 3.12 an odd pointer is to bare values, of an instance whose __dict__ was never asked for. */
static uintptr_t dict_of(uintptr_t object)
{
    uintptr_t dict = word_at(ANOTHERS, object_dict_slot(object));
    return dict & 1 ? 0 : dict;
}

uintptr_t object_attribute(uintptr_t object, const char *name)
{
    char key[MAX_FUNCTION_BYTES];
    for (struct dict_walk walk = dict_begin(dict_of(object)); dict_next(&walk);) {
        if (word_at(ANOTHERS, walk.key + OBJECT_SIZE) == strlen(name) &&
            python_read_text(ANOTHERS, walk.key, key, sizeof key) && strcmp(key, name) == 0)
            return walk.value;
    }
    return 0;
}

void object_class_name(uintptr_t object, char *name, size_t room)
{
    peek(name, word_at(ANOTHERS, word_at(ANOTHERS, object + OBJECT_TYPE) + TYPE_NAME), room - 1);
    name[room - 1] = '\0';
}
