/* A profiler inside the program that is linked against CUPTI, as PyTorch's is. It counts kernels.
 */
#include "preload/timing/cupti/abi.h"

#include <stdlib.h>
#include <string.h>

#define BUFFER_BYTES 4096

int cuptiSubscribe(void **subscriber, cupti_listener *listen, void *data);
int cuptiActivityRegisterCallbacks(cupti_lender *lend, cupti_receiver *receive);
int cuptiActivityEnable(int kind);
int cuptiActivityFlushAll(uint32_t flags);
int cuptiActivityGetNextRecord(uint8_t *bytes, size_t used, void **record);
int profiler_start(void);
int profiler_count(void);

static int kernels;

static void listen_to(void *unused, int domain, uint32_t id, const void *news)
{
    (void)unused, (void)domain, (void)id, (void)news;
}

static void lend(uint8_t **bytes, size_t *size, size_t *most_records)
{
    *size = BUFFER_BYTES;
    *bytes = memset(malloc(BUFFER_BYTES), UINT8_MAX, BUFFER_BYTES);
    *most_records = 0;
}

static void receive(void *context, uint32_t stream, uint8_t *bytes, size_t size, size_t used)
{
    (void)context, (void)stream, (void)size;
    for (void *record = NULL; cuptiActivityGetNextRecord(bytes, used, &record) == 0;)
        kernels++;
    free(bytes);
}

int profiler_start(void)
{
    void *subscriber = NULL;
    return cuptiActivityRegisterCallbacks(lend, receive) ||
           cuptiSubscribe(&subscriber, listen_to, NULL) || cuptiActivityEnable(RECORD_KERNEL);
}

int profiler_count(void)
{
    cuptiActivityFlushAll(FLUSH_FORCED);
    return kernels;
}
