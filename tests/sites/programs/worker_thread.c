/* Stands in for autograd: a native thread does the work of a Python thread that waits for it. */
#include <cuda.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

static sem_t asked, done;
static void (*task)(void);
static int repeats;

static void *work(void *context)
{
    cuCtxSetCurrent(context);
    for (;; sem_post(&done)) {
        sem_wait(&asked);
        for (int i = 0; i < repeats; i++)
            task();
    }
    return NULL;
}

void begin(CUcontext context, void (*function)(void), int count)
{
    static pthread_t thread;
    if (!task && (sem_init(&asked, 0, 0) || sem_init(&done, 0, 0) ||
                  pthread_create(&thread, NULL, work, context)))
        abort();
    task = function;
    repeats = count;
    sem_post(&asked);
}

void run(CUcontext context, void (*function)(void), int count)
{
    begin(context, function, count);
    sem_wait(&done);
}

int has_finished(void)
{
    return sem_trywait(&done) == 0;
}

void query(void)
{
    cuStreamQuery(NULL);
}

void synchronize_for_ever(void)
{
    for (;;)
        cuCtxSynchronize();
}

/* As a strict sandbox would, for this thread and those that it starts. */
int forbid_process_vm_readv(void)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
}
