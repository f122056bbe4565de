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
    BYTES_DATA = 32,
    TEXT_STATE = 32,
    TEXT_WIDTH_SHIFT = 2,
    TEXT_IS_COMPACT = 1 << 5,
    TEXT_IS_ASCII = 1 << 6,
    OWNED_BY_GENERATOR = 1,
    FIRST_SHIM_OWNER = 3, /* frames from here up mark where C entered the interpreter */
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
};

/* clang-format off */
#define PYTHON_LAYOUTS { \
    /*   thread   frame            code                                 text */ \
    { 9, 24, 0,   24, 32, 104,  0, 104, 112, 40, 120, 40,   0, 176,     48, 72}, \
    {10, 24, 0,   24, 32,  96,  0, 104, 112, 40, 120, 40,   0, 176,     48, 72}, \
    {11, 56, 8,   48, 32,  56, 69, 112, 120, 72, 136, 72, 168, 184,     48, 72}, \
    {12, 56, 0,    8,  0,  56, 70, 112, 120, 68, 136, 92, 176, 192,     40, 56}, \
    {13, 72, 0,    8,  0,  56, 70, 112, 120, 68, 136, 92, 184, 200,     40, 56}, \
    {14, 72, 0,    8,  0,  56, 74, 112, 120, 68, 136, 92, 192, 208,     40, 56}}
/* clang-format on */

#endif
