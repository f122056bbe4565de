/* Linked into the command that runs under TSan. A process that has several cores seems to have
 * eight, so that a small machine starts every thread that a large one would. */
#include <sched.h>

#define CORES 8

int real_affinity(pid_t pid, size_t bytes, cpu_set_t *cores) __asm__("__real_sched_getaffinity");
int wide_affinity(pid_t pid, size_t bytes, cpu_set_t *cores) __asm__("__wrap_sched_getaffinity");

int wide_affinity(pid_t pid, size_t bytes, cpu_set_t *cores)
{
    int result = real_affinity(pid, bytes, cores);
    for (size_t core = 0; !result && CPU_COUNT_S(bytes, cores) > 1 && core < CORES; core++)
        CPU_SET_S(core, bytes, cores);
    return result;
}
