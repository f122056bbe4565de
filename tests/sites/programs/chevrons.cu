// Launches each kind of kernel that nvcc writes other stubs for, and prints each launch's line.
#include <cstdio>

#define NOTE printf("%d\n", __LINE__)

__global__ void plain(int *)
{
}
extern "C" __global__ void unmangled(int *)
{
}
static __global__ void local(int *)
{
}

namespace space
{
template <class Type> __global__ void generic(Type *)
{
}
} // namespace space

namespace
{
__global__ void anonymous(int *)
{
}
} // namespace

static void helper(int *data)
{
    plain<<<1, 1>>>(data), NOTE;
}

template <class Type> void in_own_section(Type *data)
{
    plain<<<1, 1>>>(data), NOTE;
}

int main()
{
    int *data = nullptr;
    for (int i = 0; i < 2; i++) {
        plain<<<1, 1>>>(data), NOTE;
        plain<<<1, 1>>>(data), NOTE;
        unmangled<<<1, 1>>>(data), NOTE;
        local<<<1, 1>>>(data), NOTE;
        space::generic<<<1, 1>>>(data), NOTE;
        anonymous<<<1, 1>>>(data), NOTE;
        helper(data);
        in_own_section(data);
    }
}
