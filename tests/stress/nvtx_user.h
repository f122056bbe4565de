/* Reaches the tool as NVTX does, since a build may lack its headers. */
#ifndef STRESS_NVTX_USER_H
#define STRESS_NVTX_USER_H

#include <stdint.h>

/* Once, before the rest. */
void nvtx_connect(void);

void nvtx_push(const char *text);
void nvtx_pop(void);
uint64_t nvtx_start(const char *text);
/* Any thread may end what another started. 0 ends nothing. */
void nvtx_end(uint64_t id);

#endif
