/* A library that reads the clock for itself, first before the preload's constructor has run. */
#include <time.h>

long seconds_at_load;

long library_seconds(void);

long library_seconds(void)
{
    struct timespec time;
    return clock_gettime(CLOCK_MONOTONIC, &time) == 0 ? time.tv_sec : -1;
}

__attribute__((constructor)) static void at_load(void)
{
    seconds_at_load = library_seconds();
}
