/* A library that opens a range before the preload's constructor would have run. */
#include <nvtx3/nvToolsExt.h>

__attribute__((constructor)) static void at_load(void)
{
    nvtxRangePushA("at load");
}
