/* Our waits and writes are cancellation points, which the call that the program made may not be. */
#ifndef SYNCPROF_NO_CANCEL_H
#define SYNCPROF_NO_CANCEL_H

#include <pthread.h>

static inline int no_cancel_begin(void)
{
    int previous = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &previous);
    return previous;
}

static inline void no_cancel_end(int previous)
{
    pthread_setcancelstate(previous, &previous);
}

#endif
