/* Reads the JSON that torch.profiler exports, old and new. See docs/reference/inputs.md. */
#ifndef SYNCPROF_TORCH_READER_H
#define SYNCPROF_TORCH_READER_H

#include "analysis/input/imported/import.h"
#include "analysis/input/stream.h"

/* A `lacks` row that starts so is about the profiler, and the same for all ranks. */
#define TORCH_RECORDS PROFILER_TORCH " records "

/* Adds all that the file holds to the import. */
bool torch_read(struct input *input, struct import *import, struct problem *problem);

#endif
