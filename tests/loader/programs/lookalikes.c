/* Names that begin as the driver's do, as cuDNN's and cuFile's do. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

#define LOOKALIKE(name)                                                                            \
    int name(void)                                                                                 \
    {                                                                                              \
        return __LINE__;                                                                           \
    }

LOOKALIKE(cudnnCreate)
LOOKALIKE(cuFileRead)
LOOKALIKE(cuIni)
LOOKALIKE(cuInitialize)
LOOKALIKE(cuLaunchKernel_v9)
LOOKALIKE(cuGetProcAddressOfMine)
