/* Our private copy of libgcc links to the _Unwind_Find_FDE here. Its own takes the loader's lock
 * before gcc 12. And where that finds nothing, libgcc reads the code at the address, which crashes
 * after a wild jump or at the end of a fiber's stack. The formats are the Linux Standard Base's. */
#include "preload/sites/unwinder.h"

#include "preload/base/loader.h"

#include <stddef.h>
#include <string.h>

/* .eh_frame_hdr as every linker writes it. Places are counted from its start. */
struct frame_index {
    uint8_t form[4];
    int32_t frames;
    uint32_t count;
    struct {
        int32_t code, description;
    } entries[];
};

struct description {
    uint32_t bytes, common_distance;
    int32_t code_distance; /* from this field */
    uint32_t code_bytes;
};

struct bases {
    void *text, *data;
    uintptr_t code;
};

#if defined(__x86_64__)
#define STACK_POINTER 7
#define RETURN_ADDRESS 16
#else
#define STACK_POINTER 31
#define RETURN_ADDRESS 30
#endif
#define DW_CFA_DEF_CFA 0x0c
#define DW_CFA_UNDEFINED 0x07

/* Describes any code as having no caller. */
static const struct {
    uint32_t common_bytes, common_id;
    uint8_t common[16];
    uint32_t bytes, common_distance;
    uint32_t code[4];
} outermost = {
    .common_bytes = 20,
    .common = {1, '\0', 1, 1, RETURN_ADDRESS, DW_CFA_DEF_CFA, STACK_POINTER, 0, DW_CFA_UNDEFINED,
               RETURN_ADDRESS},
    .bytes = 20,
    .common_distance = 28,
};

static const struct description *describe(uintptr_t address, uintptr_t *code)
{
    static const uint8_t usual_form[] = {1, 0x1b, 0x03, 0x3b};
    const struct frame_index *index = loader_frame_index((const void *)address);
    if (!index || memcmp(index->form, usual_form, sizeof usual_form) != 0 || !index->count)
        return NULL;
    uint32_t first = 0;
    for (uint32_t end = index->count; end - first > 1;) {
        uint32_t middle = first + (end - first) / 2;
        if (index->entries[middle].code <= (intptr_t)(address - (uintptr_t)index))
            first = middle;
        else
            end = middle;
    }
    const struct description *found =
        (const void *)((const char *)index + index->entries[first].description);
    *code = (uintptr_t)((const char *)index + index->entries[first].code);
    /* The large code model has eight bytes for the distance and for the size. */
    uint64_t code_bytes = found->code_bytes;
    int64_t distance = 0;
    memcpy(&distance, &found->code_distance, sizeof distance);
    if (distance == (intptr_t)(*code - (uintptr_t)&found->code_distance) && found->bytes >= 20)
        memcpy(&code_bytes, found + 1, sizeof code_bytes);
    return address - *code < code_bytes ? found : NULL;
}

const void *find_description(uintptr_t address, struct bases *bases) __asm__("_Unwind_Find_FDE");

__attribute__((used)) const void *find_description(uintptr_t address, struct bases *bases)
{
    *bases = (struct bases){0};
    const struct description *found = describe(address, &bases->code);
    if (found)
        return found;
    bases->code = address;
    return &outermost.bytes;
}

void unwinder_walk(_Unwind_Trace_Fn visit, void *data)
{
    _Unwind_Backtrace(visit, data);
}
