#include "preload/sites/peek.h"

#include "preload/sites/workspace.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Gives how many blocks from `first` on were read before one failed. */
static unsigned fetch(struct peek_blocks *blocks, unsigned first, unsigned count)
{
    struct iovec *sources = &blocks->sources[first];
    if (blocks->descriptor < 0) {
        struct iovec target = {blocks->bytes[first], (size_t)count * PEEK_BLOCK_BYTES};
        ssize_t bytes = process_vm_readv(getpid(), &target, 1, sources, count, 0);
        return bytes < 0 ? 0 : (unsigned)(bytes / PEEK_BLOCK_BYTES);
    }
    /* Not by libc's wrappers, in which a thread can be cancelled. */
    unsigned done = 0;
    while (done < count && syscall(SYS_pread64, blocks->descriptor, blocks->bytes[first + done],
                                   PEEK_BLOCK_BYTES, sources[done].iov_base) == PEEK_BLOCK_BYTES)
        done++;
    return done;
}

/* A seccomp filter may answer process_vm_readv by killing the process, so under one it is not even
 * tried. A filter can be added at any time. */
static bool can_read_directly(void)
{
    static _Thread_local bool has_worked;
    if (prctl(PR_GET_SECCOMP, 0, 0, 0, 0) > 0)
        return false;
    char byte = 0;
    struct iovec itself = {&byte, 1};
    has_worked = has_worked || process_vm_readv(getpid(), &itself, 1, &itself, 1, 0) == 1;
    return has_worked;
}

bool peek_begin(void)
{
    struct peek_blocks *blocks = &workspace->peeked;
    blocks->descriptor = -1;
    if (!can_read_directly()) {
        blocks->descriptor =
            (int)syscall(SYS_openat, AT_FDCWD, "/proc/self/mem", O_RDONLY | O_CLOEXEC);
        if (blocks->descriptor < 0)
            return false;
    }
    /* What was wanted last time is likely to be again, and one system call fetches it all. */
    unsigned kept = 0;
    for (unsigned i = 0; i < blocks->count; i++) {
        if (blocks->wanted[i])
            blocks->sources[kept++] = blocks->sources[i];
    }
    memset(blocks->wanted, 0, sizeof blocks->wanted);
    blocks->count = kept ? fetch(blocks, 0, kept) : 0;
    blocks->latest = 0;
    return true;
}

void peek_end(void)
{
    if (workspace->peeked.descriptor >= 0)
        syscall(SYS_close, workspace->peeked.descriptor);
}

static const char *block_at(uintptr_t start)
{
    struct peek_blocks *blocks = &workspace->peeked;
    unsigned index = blocks->latest;
    if (index >= blocks->count || blocks->sources[index].iov_base != (void *)start) {
        for (index = 0; index < blocks->count; index++) {
            if (blocks->sources[index].iov_base == (void *)start)
                break;
        }
    }
    if (index == blocks->count) {
        index %= PEEK_BLOCKS;
        blocks->sources[index] = (struct iovec){(void *)start, PEEK_BLOCK_BYTES};
        blocks->count = index + fetch(blocks, index, 1);
        if (blocks->count == index)
            return NULL;
    }
    blocks->latest = index;
    blocks->wanted[index] = true;
    return blocks->bytes[index];
}

__attribute__((noinline)) void peek(void *to, uintptr_t address, size_t bytes)
{
    for (size_t done = 0, part; done < bytes; done += part) {
        size_t offset = (address + done) % PEEK_BLOCK_BYTES;
        part = bytes - done < PEEK_BLOCK_BYTES - offset ? bytes - done : PEEK_BLOCK_BYTES - offset;
        const char *block = block_at(address + done - offset);
        if (block)
            memcpy((char *)to + done, block + offset, part);
        else
            memset((char *)to + done, 0, part);
    }
}
