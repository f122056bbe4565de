"""The offsets in python_layout.h agree with the headers of each CPython that has them here."""

import os

from harness import ROOT, main
from site_case import SiteCase, pythons

CHECK = """
    #define Py_BUILD_CORE 1
    #include <Python.h>
    #include <frameobject.h>
    #include <stddef.h>
    #if PY_MINOR_VERSION >= 14
    #include <internal/pycore_interpframe_structs.h>
    #elif PY_MINOR_VERSION >= 11
    #include <internal/pycore_frame.h>
    #endif
    #include <internal/pycore_interp.h>
    #include <internal/pycore_runtime.h>
    #if PY_MINOR_VERSION >= 11
    #include <internal/pycore_dict.h>
    #include <internal/pycore_object.h>
    #endif
    #include "preload/sites/python_layout.h"

    #define SAME(ours, theirs) if ((size_t)(ours) != (size_t)(theirs)) puts(#ours)
    #define AT(ours, type, field) SAME(ours, offsetof(type, field))
    int main(void) {
        struct python_layout all[] = PYTHON_LAYOUTS, is = all[PY_MINOR_VERSION - 9];
        PyASCIIObject text = {.state = {.kind = 1, .compact = 1, .ascii = 1}};
        SAME(1 << TEXT_WIDTH_SHIFT | TEXT_IS_COMPACT | TEXT_IS_ASCII, ((char *)&text)[TEXT_STATE]);
        SAME(TYPE_IS_BYTES, Py_TPFLAGS_BYTES_SUBCLASS);
        SAME(TYPE_IS_TEXT, Py_TPFLAGS_UNICODE_SUBCLASS);
        SAME(TYPE_IS_DICT, Py_TPFLAGS_DICT_SUBCLASS);
        SAME(is.minor, PY_MINOR_VERSION);
        SAME(is.ascii_size, sizeof(PyASCIIObject));
        SAME(is.text_size, sizeof(PyCompactUnicodeObject));
        #ifdef __x86_64__
        SAME(GIL_BYTES, sizeof(struct _gil_runtime_state));
        #endif
        #if PY_MINOR_VERSION >= 11
        SAME(TYPE_MANAGES_DICT, Py_TPFLAGS_MANAGED_DICT);
        SAME(is.keys_count + sizeof(void *), offsetof(PyDictKeysObject, dk_indices));
        #endif
        #if PY_MINOR_VERSION >= 13
        SAME(-MANAGED_DICT_BEFORE, MANAGED_DICT_OFFSET);
        #endif
        %s
    }
"""
FRAME = "_PyInterpreterFrame"
COLLECTOR = "struct _gc_runtime_state"
LISTED = "_PyRuntimeState, debug_offsets."
# Our name, then theirs from each version on.
FIELDS = {
    "OBJECT_TYPE": {9: "PyObject, ob_type"},
    "OBJECT_SIZE": {9: "PyASCIIObject, length"},
    "TYPE_BASIC_SIZE": {9: "PyTypeObject, tp_basicsize"},
    "TYPE_FLAGS": {9: "PyTypeObject, tp_flags"},
    "BYTES_DATA": {9: "PyBytesObject, ob_sval"},
    "is.thread_frame": {
        9: "PyThreadState, frame",
        11: "PyThreadState, cframe",
        13: "PyThreadState, current_frame",
    },
    "is.c_frame_frame": {11: "_PyCFrame, current_frame", 13: None},
    "is.frame_previous": {9: "PyFrameObject, f_back", 11: f"{FRAME}, previous"},
    "is.frame_code": {
        9: "PyFrameObject, f_code",
        11: f"{FRAME}, f_code",
        13: f"{FRAME}, f_executable",
    },
    "is.frame_instruction": {
        9: "PyFrameObject, f_lasti",
        11: f"{FRAME}, prev_instr",
        13: f"{FRAME}, instr_ptr",
    },
    "is.frame_owner": {11: f"{FRAME}, owner"},
    "is.code_file": {9: "PyCodeObject, co_filename"},
    "is.code_name": {9: "PyCodeObject, co_name"},
    "is.code_first_line": {9: "PyCodeObject, co_firstlineno"},
    "is.code_lines": {9: "PyCodeObject, co_lnotab", 10: "PyCodeObject, co_linetable"},
    "is.code_serial": {9: "PyCodeObject, co_firstlineno", 12: "PyCodeObject, co_version"},
    "is.code_first_traced": {11: "PyCodeObject, _co_firsttraceable"},
    "is.code_size": {11: "PyCodeObject, co_code_adaptive"},
    "is.frame_locals": {9: "PyFrameObject, f_localsplus", 11: f"{FRAME}, localsplus"},
    "TYPE_NAME": {9: "PyTypeObject, tp_name"},
    "TYPE_DICT_OFFSET": {9: "PyTypeObject, tp_dictoffset"},
    "DICT_KEYS": {9: "PyDictObject, ma_keys"},
    "DICT_VALUES": {9: "PyDictObject, ma_values"},
    # Before 3.11 no header has a dictionary's keys, and only test_stacks.py checks those.
    "KEYS_LOG_INDEX_BYTES": {11: "PyDictKeysObject, dk_log2_index_bytes"},
    "KEYS_KIND": {11: "PyDictKeysObject, dk_kind"},
    "is.keys_count": {11: "PyDictKeysObject, dk_nentries"},
    "is.values_start": {11: "PyDictValues, values"},
    "THREAD_INTERPRETER": {9: "PyThreadState, interp"},
    "is.thread_id": {9: "PyThreadState, thread_id"},
    "is.thread_tid": {11: "PyThreadState, native_thread_id"},
    "GIL_HOLDER": {9: "struct _gil_runtime_state, last_holder"},
    "GIL_LOCKED": {9: "struct _gil_runtime_state, locked"},
    "COLLECTOR_GENERATIONS": {9: f"{COLLECTOR}, generations", 13: None},
    "COLLECTOR_YOUNGEST": {9: f"{COLLECTOR}, generation0", 13: None},
    "is.gil": {
        9: "_PyRuntimeState, ceval.gil",
        12: "PyInterpreterState, ceval.gil",
        13: f"{LISTED}interpreter_state.ceval_gil",
    },
    "is.collector": {9: "PyInterpreterState, gc", 13: f"{LISTED}interpreter_state.gc"},
    "is.collector_is_busy": {9: f"{COLLECTOR}, collecting", 13: f"{LISTED}gc.collecting"},
}


def checks(minor):
    for ours, by_version in FIELDS.items():
        theirs = [field for since, field in by_version.items() if since <= minor]
        if theirs and theirs[-1]:
            yield f"AT({ours}, {theirs[-1]});"


class Layouts(SiteCase):
    def test_offsets(self):
        ask = "import sysconfig; print(sysconfig.get_path('include'))"
        folders = {self.execute(p, "-c", ask).stdout.strip(): m for p, m in pythons().items()}
        folders = {f: minor for f, minor in folders.items() if os.path.exists(f"{f}/Python.h")}
        if not folders:
            self.skipTest("no CPython here has its headers")
        for folder, minor in folders.items():
            with self.subTest(folder):
                source = self.write("check.c", CHECK % " ".join(checks(minor)))
                self.execute(os.environ.get("CC", "cc"), "-I", ROOT, "-I", folder, source)
                self.assertEqual(self.execute("./a.out").stdout, "")


if __name__ == "__main__":
    main()
