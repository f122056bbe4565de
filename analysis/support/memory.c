#include "analysis/support/memory.h"

#include "analysis/support/allowance.h"
#include "analysis/support/progress.h"
#include "analysis/support/spill.h"
#include "analysis/support/utf8.h"

#include <errno.h>
#include <limits.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* From this size a block is an array that is walked in order, which costs least in a file. These
 * may fill half of the allowance. Smaller ones are reached at random, and may fill three quarters.
 * The rest is for the libraries, and for the pages of the files. */
#define LARGE_BYTES ((size_t)1 << 20)
#define HUGE_BYTES ((size_t)8 << 20)
/* A thread looks at the allowance again once it has asked for this much. */
#define UNCHECKED_BYTES ((size_t)1 << 20)
#define MALLOC_OVERHEAD_BYTES 32
#define FRUGAL_BYTES ((size_t)32 << 20)
/* An array doubles up to this count. From there it grows by eighths, as its room may be on disk. */
#define DOUBLED_COUNT ((size_t)1 << 16)
#define GROWTH_PARTS 8

static int exit_status = EXIT_FAILURE;
static atomic_bool is_frugal;
static pthread_mutex_t subject_lock = PTHREAD_MUTEX_INITIALIZER;
static char subject[PATH_MAX];
static _Thread_local size_t unchecked_bytes = UNCHECKED_BYTES;
static _Thread_local struct allowance allowance;

void memory_set_exit_status(int status)
{
    exit_status = status;
}

void memory_set_subject(const char *name)
{
    char *printable = utf8_printable(name);
    pthread_mutex_lock(&subject_lock);
    snprintf(subject, sizeof subject, "%s: ", printable);
    pthread_mutex_unlock(&subject_lock);
    free(printable);
}

void memory_be_frugal(void)
{
    is_frugal = true;
}

/* `error` is why a temporary file did not help; or 0. The lock stops a second thread here, and
 * _exit spares the others from exit handlers. */
static _Noreturn void give_up(int error)
{
    static const char shorter[] = "record less, with `run --every` and `--duration`, or `--keep`";
    pthread_mutex_lock(&subject_lock);
    progress_erase();
    if (error && error != ENOMEM) {
        char *folder = strdupa(spill_folder());
        for (char *at = folder; *at; at++)
            if (*at < ' ' || *at > '~')
                *at = '?';
        fprintf(stderr,
                "syncprof: %sout of memory, and %s cannot hold the rest: %s\n"
                "syncprof: set TMPDIR to a folder on a disk with more room, "
                "or %s\n",
                subject, folder, error == SPILL_IN_MEMORY ? "it is in memory too" : strerror(error),
                shorter);
    } else if (*subject) {
        fprintf(stderr,
                "syncprof: %sout of memory\nsyncprof: raise `ulimit -v` and `ulimit -d`, or %s\n",
                subject, shorter);
    } else {
        fputs("syncprof: out of memory\n", stderr);
    }
    _exit(exit_status);
}

void memory_exhausted(void)
{
    give_up(0);
}

/* A file system that copies on write, or a quota, can run out of the room that was reserved. */
static void on_bus_error(int number, siginfo_t *info, void *context)
{
    (void)context;
    if (info->si_code == BUS_ADRERR && spill_holds(info->si_addr))
        give_up(ENOSPC);
    raise(number);
}

static void catch_bus_errors(void)
{
    const struct sigaction action = {.sa_sigaction = on_bus_error,
                                     .sa_flags = (int)(SA_SIGINFO | SA_RESETHAND)};
    sigaction(SIGBUS, &action, NULL);
}

static bool heap_has_room(size_t bytes, size_t more_bytes)
{
    unchecked_bytes += more_bytes + MALLOC_OVERHEAD_BYTES;
    if (unchecked_bytes >= UNCHECKED_BYTES || bytes >= LARGE_BYTES) {
        allowance = allowance_now();
        unchecked_bytes = 0;
    }
    size_t most_bytes = allowance.most_bytes / 4 * (bytes < LARGE_BYTES ? 3 : 2);
    if (bytes >= LARGE_BYTES && is_frugal && most_bytes > FRUGAL_BYTES)
        most_bytes = FRUGAL_BYTES;
    return more_bytes < most_bytes && allowance.used_bytes < most_bytes - more_bytes;
}

static void *on_heap(void *block, size_t bytes)
{
    block = block ? realloc(block, bytes) : calloc(1, bytes);
    /* Huge pages save most faults. To advise only a part of the mapping would split it. */
    if (block && bytes >= HUGE_BYTES) {
        size_t offset = (uintptr_t)block % (size_t)getpagesize();
        madvise((char *)block - offset, offset + malloc_usable_size(block), MADV_HUGEPAGE);
    }
    return block;
}

/* Gives a zeroed block for NULL, or resizes one from the heap. */
static void *place(void *block, size_t bytes)
{
    size_t held_bytes = block ? malloc_usable_size(block) : 0;
    if (block && bytes <= held_bytes)
        return block;
    size_t more_bytes = bytes - held_bytes;
    void *placed = heap_has_room(bytes, more_bytes) ? on_heap(block, bytes) : NULL;
    if (placed)
        return placed;

    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, catch_bus_errors);
    if (is_frugal || allowance.limits_resident)
        spill_limit_resident(is_frugal || allowance.most_bytes / 4 < FRUGAL_BYTES
                                 ? FRUGAL_BYTES
                                 : allowance.most_bytes / 4);
    placed = spill_allocate(bytes);
    if (placed && block) {
        memcpy(placed, block, held_bytes);
        free(block);
    }
    if (placed)
        return placed;

    /* With no disk, all of the allowance may go. Beyond it the kernel would kill without a word. */
    int error = errno;
    if (allowance.used_bytes + more_bytes < allowance.most_bytes)
        placed = on_heap(block, bytes);
    if (!placed)
        give_up(error);
    return placed;
}

void *resize_array(void *items, size_t count, size_t item_bytes)
{
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, item_bytes, &bytes) || bytes > PTRDIFF_MAX)
        memory_exhausted();
    if (!items || !spill_owns(items))
        return place(items, bytes ? bytes : 1);
    items = spill_resize(items, bytes);
    if (!items)
        give_up(errno);
    return items;
}

/* The linker's --wrap sends the program's own calls of free and realloc here. */
void real_free(void *block) __asm__("__real_free");
void *real_realloc(void *block, size_t bytes) __asm__("__real_realloc");
void free_either(void *block) __asm__("__wrap_free");
void *realloc_either(void *block, size_t bytes) __asm__("__wrap_realloc");

__attribute__((used)) void free_either(void *block)
{
    (spill_owns(block) ? spill_release : real_free)(block);
}

__attribute__((used)) void *realloc_either(void *block, size_t bytes)
{
    return (spill_owns(block) ? spill_resize : real_realloc)(block, bytes);
}

void *allocate_zeroed(size_t bytes)
{
    return resize_array(NULL, 1, bytes);
}

void *allocate_array(size_t count, size_t item_bytes)
{
    return resize_array(NULL, count ? count : 1, item_bytes);
}

char *copy_text(const char *text)
{
    size_t bytes = strlen(text) + 1;
    return memcpy(allocate_zeroed(bytes), text, bytes);
}

char *vformat_text(const char *format, va_list arguments)
{
    char usual[LINE_MAX];
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(usual, sizeof usual, format, arguments);
    if (length < 0)
        memory_exhausted();
    size_t bytes = (size_t)length + 1;
    char *text = allocate_zeroed(bytes);
    if (bytes <= sizeof usual)
        memcpy(text, usual, bytes);
    else
        vsnprintf(text, bytes, format, again);
    va_end(again);
    return text;
}

char *format_text(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = vformat_text(format, arguments);
    va_end(arguments);
    return text;
}

void *make_room(void *items, size_t count, size_t item_bytes)
{
    size_t step = count ? (size_t)1 << (63 - __builtin_clzll(count)) : 1;
    if (step >= DOUBLED_COUNT)
        step /= GROWTH_PARTS;
    if (items && (count & (step - 1)))
        return items;
    if (count > INT32_MAX)
        memory_exhausted();
    return resize_array(items, count + step, item_bytes);
}

void append_text(char **text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *tail = vformat_text(format, arguments);
    va_end(arguments);
    char *whole = format_text("%s%s", *text, tail);
    free(tail);
    free(*text);
    *text = whole;
}
