#include "preload/sites/workspace.h"

#include "preload/base/cache_line.h"
#include "preload/sites/memo.h"
#include "preload/sites/pages.h"

#include <pthread.h>

_Thread_local struct workspace *workspace;

static pthread_key_t exit_key;
static bool has_exit_key;

void workspace_close(void)
{
    memo_close();
    pages_unmap(workspace, sizeof *workspace);
    workspace = NULL;
}

static void call_at_exit(void *function)
{
    ((void (*)(void))function)();
}

static void make_exit_key(void)
{
    has_exit_key = pthread_key_create(&exit_key, call_at_exit) == 0;
}

SELDOM bool workspace_open(void (*at_thread_exit)(void))
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_exit_key);
    if (!has_exit_key || pthread_setspecific(exit_key, (void *)at_thread_exit) || !memo_open())
        return false;
    workspace = pages_map(sizeof *workspace);
    if (!workspace)
        memo_close();
    return workspace;
}
