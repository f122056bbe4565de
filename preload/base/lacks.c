#include "preload/base/lacks.h"

const char *_Atomic lacks[LACK_COUNT];
