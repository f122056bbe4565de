#include "analysis/support/spill.h"

#include "analysis/support/allowance.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/vfs.h>
#include <unistd.h>

/* A larger block has a file of its own, so that it grows without a copy and gives its room back.
 * Smaller ones can be millions, and share the pool's. */
#define POOLED_BITS 23
#define POOLED_BYTES ((size_t)1 << POOLED_BITS)
#define POOL_ADDRESSES ((size_t)1 << 37)
#define POOL_GROWTH_BYTES ((size_t)1 << 20)
#define SMALLEST_BITS 6
#define SIZES_PER_DOUBLING 4
#define SIZE_COUNT ((POOLED_BITS - SMALLEST_BITS + 1) * SIZES_PER_DOUBLING)
#define MOST_FILES 4096
#define LEAST_PAGE_BYTES 4096
/* A walk maps some tens of megabytes in this time. */
#define TRIM_EVERY_US 4000
#define TRIMMER_STACK_BYTES ((size_t)256 << 10)

struct file {
    char *start;
    size_t bytes;
    int descriptor;
};

struct pooled {
    size_t size; /* its number */
    struct pooled *next_unused;
    max_align_t block[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct file files[MOST_FILES], pool;
static size_t file_count, pool_used_bytes;
static struct pooled *unused[SIZE_COUNT];
static _Atomic(char *) pool_start;
static atomic_size_t most_resident_bytes = SIZE_MAX;
static bool is_trimming;

static bool is_in_memory(const char *folder)
{
    struct statfs status;
    return statfs(folder, &status) == 0 &&
           (status.f_type == TMPFS_MAGIC || status.f_type == RAMFS_MAGIC);
}

const char *spill_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder && !is_in_memory(folder) ? folder : "/var/tmp";
}

static int open_nameless(void)
{
    const char *folder = spill_folder();
    if (is_in_memory(folder)) {
        errno = SPILL_IN_MEMORY;
        return -1;
    }
    int descriptor = open(folder, O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (descriptor >= 0 || errno != EOPNOTSUPP)
        return descriptor;
    /* A cluster's scratch folder is often on NFS or Lustre, which lack O_TMPFILE. */
    char name[PATH_MAX];
    snprintf(name, sizeof name, "%s/syncprof-XXXXXX", folder);
    descriptor = mkostemp(name, O_CLOEXEC);
    if (descriptor >= 0)
        unlink(name);
    return descriptor;
}

/* Takes the disk's room now: to run out of it on a store would be SIGBUS. */
static bool reserve(const struct file *file, size_t bytes)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes > limit.rlim_cur) {
        errno = EFBIG; /* and not SIGXFSZ */
        return false;
    }
    do
        errno = posix_fallocate(file->descriptor, (off_t)file->bytes, (off_t)(bytes - file->bytes));
    while (errno == EINTR);
    return !errno;
}

static bool map_new_file(struct file *file, size_t bytes, size_t addresses)
{
    struct file new = {MAP_FAILED, 0, open_nameless()};
    if (new.descriptor < 0)
        return false;
    if (reserve(&new, bytes))
        new.start = mmap(NULL, addresses, PROT_READ | PROT_WRITE, MAP_SHARED, new.descriptor, 0);
    if (new.start == MAP_FAILED) {
        close(new.descriptor);
        return false;
    }
    *file = (struct file){new.start, bytes, new.descriptor};
    return true;
}

static size_t bytes_of_size(size_t size)
{
    size_t power = (size_t)1 << (SMALLEST_BITS + size / SIZES_PER_DOUBLING);
    return power + power / SIZES_PER_DOUBLING * (size % SIZES_PER_DOUBLING);
}

static bool grow_pool(size_t bytes)
{
    if (!pool.start && !map_new_file(&pool, POOL_GROWTH_BYTES, POOL_ADDRESSES))
        return false;
    atomic_store(&pool_start, pool.start);
    if (bytes <= pool.bytes)
        return true;
    bytes += POOL_GROWTH_BYTES;
    errno = ENOMEM;
    if (bytes > POOL_ADDRESSES || !reserve(&pool, bytes))
        return false;
    pool.bytes = bytes;
    return true;
}

static void *take_from_pool(size_t bytes)
{
    size_t size = 0;
    while (bytes_of_size(size) < sizeof(struct pooled) + bytes)
        size++;
    struct pooled *pooled = unused[size];
    if (pooled) {
        unused[size] = pooled->next_unused;
        return memset(pooled->block, 0, bytes);
    }
    if (!grow_pool(pool_used_bytes + bytes_of_size(size)))
        return NULL;
    pooled = (void *)(pool.start + pool_used_bytes);
    pool_used_bytes += bytes_of_size(size);
    pooled->size = size;
    return pooled->block;
}

void spill_limit_resident(size_t bytes)
{
    most_resident_bytes = bytes;
}

/* A page stays in the resident set once it is touched, and batch systems and the kernel choose what
 * to kill by that. To unmap one loses nothing. The pool is reached at random, and is left alone. */
static void *trim(void *unused_argument)
{
    for (bool goes_on = true; goes_on;) {
        usleep(TRIM_EVERY_US);
        size_t bytes = resident_file_bytes();
        pthread_mutex_lock(&lock);
        bool is_over = bytes > pool.bytes && bytes - pool.bytes > most_resident_bytes;
        for (size_t i = 0; is_over && i < file_count; i++)
            madvise(files[i].start, files[i].bytes, MADV_DONTNEED);
        goes_on = is_trimming = file_count > 0;
        pthread_mutex_unlock(&lock);
    }
    return unused_argument;
}

/* It mostly sleeps, so it needs no spare core, and it ends with the last file. */
static bool start_trimming(void)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, TRIMMER_STACK_BYTES);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    pthread_t thread;
    bool is_started = pthread_create(&thread, &attributes, trim, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return is_started;
}

static void *take_file(size_t bytes)
{
    errno = EMFILE;
    if (file_count == MOST_FILES || !map_new_file(&files[file_count], bytes, bytes))
        return NULL;
    /* The kernel interrupts us for each page that it writes out, so huge ones cost far less. But
     * they become resident faster than they can be trimmed. */
    if (most_resident_bytes == SIZE_MAX)
        madvise(files[file_count].start, bytes, MADV_HUGEPAGE);
    is_trimming = is_trimming || (most_resident_bytes != SIZE_MAX && start_trimming());
    return files[file_count++].start;
}

void *spill_allocate(size_t bytes)
{
    pthread_mutex_lock(&lock);
    void *block = bytes <= POOLED_BYTES ? take_from_pool(bytes) : take_file(bytes);
    pthread_mutex_unlock(&lock);
    return block;
}

static bool is_pooled(const void *block)
{
    const char *start = atomic_load(&pool_start);
    return start && (uintptr_t)block - (uintptr_t)start < POOL_ADDRESSES;
}

static struct pooled *header_of(void *block)
{
    return (void *)((char *)block - offsetof(struct pooled, block));
}

static struct file *file_of(const void *block)
{
    for (size_t i = 0; i < file_count; i++)
        if (files[i].start == block)
            return &files[i];
    return NULL;
}

bool spill_owns(const void *block)
{
    if (is_pooled(block))
        return true;
    if (!block || (uintptr_t)block % LEAST_PAGE_BYTES)
        return false;
    pthread_mutex_lock(&lock);
    bool is_file = file_of(block);
    pthread_mutex_unlock(&lock);
    return is_file;
}

bool spill_holds(const void *address)
{
    for (size_t i = 0; i < file_count; i++)
        if ((uintptr_t)address - (uintptr_t)files[i].start < files[i].bytes)
            return true;
    return is_pooled(address);
}

static void *grow_file(struct file *file, size_t bytes)
{
    if (bytes <= file->bytes)
        return file->start;
    char *start =
        reserve(file, bytes) ? mremap(file->start, file->bytes, bytes, MREMAP_MAYMOVE) : MAP_FAILED;
    if (start == MAP_FAILED)
        return NULL;
    *file = (struct file){start, bytes, file->descriptor};
    return start;
}

void *spill_resize(void *block, size_t bytes)
{
    if (!is_pooled(block)) {
        pthread_mutex_lock(&lock);
        block = grow_file(file_of(block), bytes);
        pthread_mutex_unlock(&lock);
        return block;
    }
    size_t held_bytes = bytes_of_size(header_of(block)->size) - sizeof(struct pooled);
    if (bytes <= held_bytes)
        return block;
    void *larger = spill_allocate(bytes);
    if (larger) {
        memcpy(larger, block, held_bytes);
        spill_release(block);
    }
    return larger;
}

void spill_release(void *block)
{
    pthread_mutex_lock(&lock);
    if (is_pooled(block)) {
        struct pooled *pooled = header_of(block);
        pooled->next_unused = unused[pooled->size];
        unused[pooled->size] = pooled;
    } else {
        struct file *file = file_of(block);
        munmap(file->start, file->bytes);
        close(file->descriptor);
        *file = files[--file_count];
    }
    pthread_mutex_unlock(&lock);
}
