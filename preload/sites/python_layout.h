/* Where each CPython keeps what we read, in a 64-bit release build that has the GIL.
 * tests/sites/test_layouts.py checks the figures against the headers of those that it finds. */
#ifndef SYNCPROF_PYTHON_LAYOUT_H
#define SYNCPROF_PYTHON_LAYOUT_H

#include <stdint.h>

/* The same in every version. */
enum {
    OBJECT_TYPE = 8,
    OBJECT_SIZE = 16,
    TYPE_BASIC_SIZE = 32,
    TYPE_FLAGS = 168,
    TYPE_IS_BYTES = 1 << 27,
    TYPE_IS_TEXT = 1 << 28,
    TYPE_NAME = 24,
    TYPE_DICT_OFFSET = 288,
    TYPE_IS_DICT = 1 << 29,
    DICT_KEYS = 32,
    DICT_VALUES = 40,
    THREAD_INTERPRETER = 16,
    GIL_HOLDER = 8,
    GIL_LOCKED = 16,
    GIL_BYTES = 208, /* with its mutexes, on x86-64 */
    BYTES_DATA = 32,
    TEXT_STATE = 32,
    TEXT_WIDTH_SHIFT = 2,
    TEXT_IS_COMPACT = 1 << 5,
    TEXT_IS_ASCII = 1 << 6,
    OWNED_BY_GENERATOR = 1,
    FIRST_SHIM_OWNER = 3, /* frames from here up mark where C entered the interpreter */
};

/* In some only. */
enum {
    OLD_KEYS_SIZE = 8, /* before 3.11 */
    /* From 3.11. */
    KEYS_LOG_INDEX_BYTES = 9,
    KEYS_KIND = 10,
    TYPE_MANAGES_DICT = 1 << 4,
    MANAGED_DICT_BEFORE = 24,
    /* Before 3.14. */
    COLLECTOR_GENERATIONS = 24,
    COLLECTOR_YOUNGEST = 96,
};

struct python_layout {
    uint8_t minor;
    uint8_t thread_frame; /* in 3.11 and 3.12 it leads to a C frame, which has the frame */
    uint8_t c_frame_frame;
    uint8_t frame_previous, frame_code;
    uint8_t frame_instruction; /* an index before 3.11, then a pointer */
    uint8_t frame_owner;       /* from 3.11 */
    uint8_t code_file, code_name, code_first_line, code_lines;
    uint8_t code_serial;       /* the first line again before 3.12, which has none */
    uint8_t code_first_traced; /* from 3.11 */
    uint8_t code_size;         /* from 3.11 the instructions follow */
    uint8_t ascii_size, text_size;
    uint8_t keys_count, values_start; /* of a dictionary */
    uint8_t thread_id, thread_tid;    /* its pthread_t, and from 3.11 the kernel's number */
    uint16_t frame_locals;
    /* The GIL in the runtime, and from 3.12 a pointer to it in the interpreter; the collector in
     * the interpreter, and its flag. From 3.13, where the runtime lists each of these offsets. */
    uint16_t gil, collector, collector_is_busy;
};

/* clang-format off */
#define PYTHON_LAYOUTS { \
    /*   thread   frame            code                                 text */ \
    /* dict   thread    locals  GIL and collector */ \
    { 9, 24, 0,   24, 32, 104,  0, 104, 112, 40, 120, 40,   0, 176,     48, 72, \
     32, 0,   176,   0, 360,   352, 616, 200}, \
    {10, 24, 0,   24, 32,  96,  0, 104, 112, 40, 120, 40,   0, 176,     48, 72, \
     32, 0,   176,   0, 352,   352, 616, 200}, \
    {11, 56, 8,   48, 32,  56, 69, 112, 120, 72, 136, 72, 168, 184,     48, 72, \
     24, 0,   152, 160,  72,   360, 648, 200}, \
    {12, 56, 0,    8,  0,  56, 70, 112, 120, 68, 136, 92, 176, 192,     40, 56, \
     24, 0,   136, 144,  72,   384, 112, 200}, \
    {13, 72, 0,    8,  0,  56, 70, 112, 120, 68, 136, 92, 184, 200,     40, 56, \
     24, 8,   152, 160,  72,   112,  80, 576}, \
    {14, 72, 0,    8,  0,  56, 74, 112, 120, 68, 136, 92, 192, 208,     40, 56, \
     24, 8,   152, 160,  80,   120,  88, 656}}
/* clang-format on */

#endif
