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

void workspace_prepare(void (*at_thread_exit)(void *))
{
    has_exit_key = pthread_key_create(&exit_key, at_thread_exit) == 0;
}

SELDOM bool workspace_open(void)
{
    if (!has_exit_key || pthread_setspecific(exit_key, &exit_key) || !memo_open())
        return false;
    workspace = pages_map(sizeof *workspace);
    if (!workspace)
        memo_close();
    return workspace;
}
