/* Opens ranges through one of NVTX's core and its payload extension, and closes them through the
 * other. Prints the levels, and whether the domain is enabled. */
#include <cuda.h>
#include <nvtx3/nvToolsExtPayload.h>
#include <stdio.h>

int main(void)
{
    nvtxDomainHandle_t library = nvtxDomainCreateA("NCCL");
    const nvtxEventAttributes_t named = {.version = NVTX_VERSION,
                                         .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                         .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                         .message.ascii = "collective"};
    cuInit(0);
    for (int step = 0; step < 2; step++) {
        nvtxRangePushA("step");
        printf("%d ", nvtxDomainRangePushEx(library, &named));
        printf("%d ", nvtxRangePopPayload(library, NULL, 0));
        nvtxRangeEndPayload(library, nvtxDomainRangeStartEx(library, &named), NULL, 0);
        printf("%d ", nvtxRangePushPayload(NULL, NULL, 0));
        printf("%d ", nvtxRangePop());
        nvtxRangeEnd(nvtxRangeStartPayload(NULL, NULL, 0));
        cuInit(0);
        nvtxRangePop();
    }
    printf("%d", nvtxDomainIsEnabled(library));
    return 0;
}
