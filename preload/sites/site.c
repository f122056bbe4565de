#include "preload/sites/site.h"

#include "preload/base/settings.h"
#include "preload/buffer/call.h"
#include "preload/sites/borrowing.h"
#include "preload/sites/interpreter.h"
#include "preload/sites/modules.h"
#include "preload/sites/native_stack.h"
#include "preload/sites/python_frames.h"
#include "preload/sites/workspace.h"

#include <errno.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

enum mode {
    NOT_STARTED,
    OFF,
    NATIVE_PROGRAM, /* which may embed Python */
    PYTHON_PROGRAM,
};

READ_MOSTLY static _Atomic enum mode mode;

/* Keeps out a signal handler, and the clock reads that we or the loader make. */
static _Thread_local volatile bool busy;

static void at_thread_exit(void *unused)
{
    (void)unused;
    busy = true;
    borrowing_withdraw();
    workspace_close();
    busy = false;
}

/* A clock may be read long before `settings` are. */
static void start(void)
{
    if (!settings_ask_for_sites()) {
        mode = OFF;
        return;
    }
    workspace_prepare(at_thread_exit);
    mode = modules_start() ? PYTHON_PROGRAM : NATIVE_PROGRAM;
}

static bool enter(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (busy)
        return false;
    busy = true;
    if (mode == NOT_STARTED)
        pthread_once(&once, start);
    busy = mode != OFF;
    return busy;
}

void site_prepare_for_clocks(const void *python_code)
{
    if (!enter())
        return;
    if (python_code)
        interpreter_adopt_at(python_code);
    busy = false;
}

static bool has_workspace(void)
{
    return workspace || workspace_open();
}

bool site_enter(void)
{
    return enter() && (busy = has_workspace());
}

void site_leave(void)
{
    busy = false;
}

bool site_is_of_python(void)
{
    return mode == PYTHON_PROGRAM;
}

static bool is_main_thread(void)
{
    static _Thread_local enum {
        NOT_ASKED,
        MAIN,
        OTHER
    } answer;
    if (answer == NOT_ASKED)
        answer = syscall(SYS_gettid) == getpid() ? MAIN : OTHER;
    return answer == MAIN;
}

uintptr_t site_thread_state(void)
{
    return interpreter_is_running() ? (uintptr_t)interpreter.this_thread() : 0;
}

static struct python_place own_python_place(void)
{
    uintptr_t thread_state = site_thread_state();
    if (!thread_state)
        return (struct python_place){0};
    struct python_place place = python_own_place(thread_state);
    if (place.is_users)
        borrowing_lend(thread_state);
    return place;
}

/* Kept out of the hook's one flat piece, most of which a Python program would then have to skip. */
__attribute__((noinline)) static void
label_without_python_line(struct call_request *request, struct python_place place, int64_t time_ns)
{
    if (mode == NATIVE_PROGRAM) {
        bool knew_python = interpreter.is_readable;
        struct site *native =
            native_call_site((uintptr_t)request->kernel ^ (uintptr_t)request->api);
        if (!interpreter.is_readable) {
            request->site = native;
            return;
        }
        /* An embedded interpreter is found by being on a new stack. */
        place = knew_python ? place : own_python_place();
        if (!place.is_users && native && (!native->in_library || !place.site)) {
            place.site = native;
            place.is_users = !native->in_library;
        }
    }
    /* A thread that Python started, such as a DataLoader's, is doing work of its own. */
    bool may_borrow =
        !place.is_users && !place.in_own_thread && !is_main_thread() && interpreter_is_running();
    struct site *borrowed = may_borrow ? borrowing_borrow(time_ns, request->tags & TAG_POLL) : NULL;
    request->site = borrowed ? borrowed : place.site;
    if (borrowed)
        request->tags |= TAG_BORROWED;
}

void site_label(struct call_request *request, int64_t time_ns)
{
    if (!settings.sites || !enter())
        return;
    if (has_workspace()) {
        struct python_place place = own_python_place();
        if (place.is_users)
            request->site = place.site;
        else
            label_without_python_line(request, place, time_ns);
    }
    busy = false;
}

static enum clock_reader reader_in(const struct module *module, struct site **site)
{
    if (module->has_interpreter)
        return READER_INTERPRETER;
    if (module->owner != MODULE_USERS && module->owner != MODULE_LANGUAGE)
        return READER_LIBRARY;
    enum clock_reader reader = has_workspace() ? native_clock_site(site) : READER_LIBRARY;
    return module->owner == MODULE_USERS ? READER_USER : reader;
}

enum clock_reader site_of_native_clock(const void *return_address, struct site **site)
{
    int error_number = errno;
    enum clock_reader reader = READER_LIBRARY;
    *site = NULL;
    if (enter()) {
        const struct module *module = module_at((uintptr_t)return_address - 1);
        reader = module ? reader_in(module, site) : READER_LIBRARY;
        busy = false;
    }
    errno = error_number;
    return reader;
}

struct site *site_of_python_clock(enum timeit_read *timeit)
{
    int error_number = errno;
    struct site *site = NULL;
    *timeit = NOT_TIMEIT;
    if (enter()) {
        uintptr_t thread_state = site_thread_state();
        site = thread_state && has_workspace() ? python_clock_site(thread_state, timeit) : NULL;
        busy = false;
    }
    errno = error_number;
    return site;
}
