#include "preload/sites/interpreter.h"

#include "format/tested_versions.h"
#include "preload/base/cache_line.h"
#include "preload/sites/elf_image.h"
#include "preload/sites/peek.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Enough for the interpreter's own options, which come first. */
#define COMMAND_START_BYTES 1024

READ_MOSTLY struct interpreter interpreter;

/* Only a debug build exports the one, and only a free-threaded build the other. */
static bool is_special_build(const struct loaded_module *module)
{
    return image_symbol(module, "_Py_NegativeRefcount") || image_symbol(module, "_Py_DecRefShared");
}

/* Structs still change during alphas and betas. */
static long released_minor_version(const struct loaded_module *module)
{
    const unsigned long *number = image_symbol(module, "Py_Version");
    if (number)
        return *number >> 24 == 3 && (*number & 0xf0) >= 0xc0 ? (long)(*number >> 16 & 0xff) : 0;
    const char *(*get_text)(void) = (const char *(*)(void))image_symbol(module, "Py_GetVersion");
    const char *text = get_text ? get_text() : "";
    return strncmp(text, "3.", 2) == 0 ? strtol(text + 2, NULL, 10) : 0;
}

static const struct python_layout *layout_of(const struct loaded_module *module)
{
    static const struct python_layout layouts[] = PYTHON_LAYOUTS;
    _Static_assert(sizeof layouts / sizeof *layouts ==
                       NEWEST_PYTHON_MINOR - OLDEST_PYTHON_MINOR + 1,
                   "doctor goes by those");
    uintptr_t code_type = (uintptr_t)image_symbol(module, "PyCode_Type");
    long minor = code_type && !is_special_build(module) ? released_minor_version(module) : 0;
    for (size_t i = 0; i < sizeof layouts / sizeof *layouts; i++) {
        if (layouts[i].minor == minor &&
            layouts[i].code_size == word_at(OWN, code_type + TYPE_BASIC_SIZE))
            return &layouts[i];
    }
    return NULL;
}

/* Multiprocessing starts its workers with a command too, but that one is not the user's. */
static bool runs_command(void)
{
    static char words[COMMAND_START_BYTES + 2];
    long file = syscall(SYS_openat, AT_FDCWD, "/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    syscall(SYS_read, file, words, COMMAND_START_BYTES);
    syscall(SYS_close, file);
    for (const char *word = words + strlen(words) + 1; *word == '-'; word += strlen(word) + 1) {
        const char *option = word[1] == '-' ? NULL : strpbrk(word, "cmWX");
        if (option && !option[1])
            word = option + 2; /* its argument */
        if (option && (*option == 'c' || *option == 'm'))
            return *option == 'c' && !strstr(word, "from multiprocessing.");
    }
    return false;
}

bool interpreter_is_in(const struct loaded_module *module)
{
    return image_symbol(module, "Py_IsInitialized") &&
           image_symbol(module, "PyGILState_GetThisThreadState");
}

bool interpreter_adopt(const struct loaded_module *module, bool is_the_program)
{
    static atomic_flag taken = ATOMIC_FLAG_INIT;
    if (!interpreter_is_in(module))
        return false;
    const struct python_layout *layout = layout_of(module);
    if (!layout || atomic_flag_test_and_set(&taken))
        return true;
    /* A host may close the libpython that it opened, while we keep pointers into it. */
    if (*module->path && !is_the_program && !loader_hold(module->path))
        return true;
    interpreter.layout = *layout;
    interpreter.is_initialized = (int (*)(void))image_symbol(module, "Py_IsInitialized");
    interpreter.this_thread =
        (void *(*)(void))image_symbol(module, "PyGILState_GetThisThreadState");
    interpreter.runtime = (uintptr_t)image_symbol(module, "_PyRuntime");
    interpreter.runs_command = is_the_program && runs_command();
    interpreter.is_readable = true;
    return true;
}

void interpreter_adopt_at(const void *code)
{
    struct loaded_module module;
    if (!interpreter.is_readable && loader_module_at(code, &module))
        interpreter_adopt(&module, false);
}
