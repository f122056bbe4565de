/* Opens a range in every way that NVIDIA's own NVTX headers offer, and prints the levels. */
#include <cuda.h>
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>

static const nvtxEventAttributes_t *with(nvtxMessageType_t type, nvtxMessageValue_t message)
{
    static nvtxEventAttributes_t attributes = {.version = NVTX_VERSION,
                                               .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE};
    attributes.messageType = (int32_t)type;
    attributes.message = message;
    return &attributes;
}

#define ASCII(text) with(NVTX_MESSAGE_TYPE_ASCII, (nvtxMessageValue_t){.ascii = (text)})
#define WIDE(text) with(NVTX_MESSAGE_TYPE_UNICODE, (nvtxMessageValue_t){.unicode = (text)})
#define KNOWN(text) with(NVTX_MESSAGE_TYPE_REGISTERED, (nvtxMessageValue_t){.registered = (text)})

int main(void)
{
    printf("%d ", nvtxRangePushA("push a"));
    cuInit(0);
    printf("%d ", nvtxRangePushW(L"push w"));
    printf("%d ", nvtxRangePushEx(ASCII("push ex")));
    nvtxRangeEnd(nvtxRangeStartA("start a"));
    nvtxRangeEnd(nvtxRangeStartW(L"start w"));
    nvtxRangeEnd(nvtxRangeStartEx(WIDE(L"start ex")));
    nvtxMarkA("not a range");

    nvtxDomainHandle_t narrow = nvtxDomainCreateA("narrow");
    nvtxDomainHandle_t wide = nvtxDomainCreateW(L"wide");
    printf("%d ", nvtxDomainRangePushEx(narrow, KNOWN(nvtxDomainRegisterStringA(narrow, "known"))));
    nvtxDomainRangeEnd(
        wide, nvtxDomainRangeStartEx(wide, KNOWN(nvtxDomainRegisterStringW(wide, L"known w"))));
    printf("%d", nvtxDomainRangePop(narrow));
    nvtxDomainDestroy(narrow);
    for (int i = 0; i < 4; i++)
        printf(" %d", nvtxRangePop());
    return 0;
}
