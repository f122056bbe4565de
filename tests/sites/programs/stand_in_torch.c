/* Stands in for each of PyTorch's three libraries, as far as its operators' callbacks go. */
#include "preload/context/torch_library.h"

#include <stdlib.h>
#include <string.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

struct torch_record {
    char before[RECORD_NAME];
    const char *name;
    char after[RECORD_FORWARD_THREAD - RECORD_NAME];
};

void *tensor_class __asm__("THPVariableClass");

uint64_t add_callback(struct torch_callback callback) __asm__(
    "_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE");
void disable_callback(uint64_t handle) __asm__("_ZN2at15disableCallbackEm");
void enable_callback(uint64_t handle) __asm__("_ZN2at16reenableCallbackEm");
const char *name_of(const struct torch_record *record) __asm__("_ZNK2at14RecordFunction4nameEv");
uint64_t this_thread(void) __asm__("_ZN2at14RecordFunction15currentThreadIdEv");
uint64_t next_sequence(void) __asm__("_ZN2at15sequence_number4peekEv");
bool grad_is_enabled(void) __asm__("_ZN3c108GradMode10is_enabledEv");

static struct torch_callback watcher;
static bool is_alive, is_enabled;

void finish_import(void)
{
    is_alive = true;
    tensor_class = &tensor_class;
}

static void set_enabled(bool value)
{
    if (!is_alive)
        abort();
    is_enabled = value;
}

uint64_t add_callback(struct torch_callback callback)
{
    if (callback.scopes[SCOPE_OPERATOR])
        watcher = callback;
    set_enabled(true);
    return 1;
}

void disable_callback(uint64_t handle)
{
    (void)handle;
    set_enabled(false);
}

void enable_callback(uint64_t handle)
{
    (void)handle;
    set_enabled(true);
}

const char *name_of(const struct torch_record *record)
{
    return record->name;
}

uint64_t this_thread(void)
{
    return 1;
}

uint64_t next_sequence(void)
{
    return 0;
}

bool grad_is_enabled(void)
{
    return true;
}

/* Gives whether it was watched. */
int run_operator(const char *name, void (*body)(void))
{
    struct torch_record record = {.name = name};
    bool is_watched = is_enabled;
    if (is_watched)
        watcher.start(&(void *){0}, &record);
    body();
    if (is_watched)
        watcher.end(&record, NULL);
    return is_watched;
}

/* As when a greenlet is switched away from inside an operator, and another takes over its stack. */
void leave_operator(void (*other)(void))
{
    struct torch_record record = {.name = "left"};
    watcher.start(&(void *){0}, &record);
    struct torch_record saved = record, others = {.name = "never ended"};
    memset(&record, 1, sizeof record);
    other();
    watcher.start(&(void *){0}, &others);
    record = saved;
    watcher.end(&record, NULL);
}

static void (*last_wish)(void);

static void grant_last_wish(int status, void *unused)
{
    (void)status, (void)unused;
    is_alive = false;
    last_wish();
}

/* As the destructor of a library that was loaded sooner would. */
void call_once_destroyed(void (*function)(void))
{
    last_wish = function;
    on_exit(grant_last_wish, NULL);
}
