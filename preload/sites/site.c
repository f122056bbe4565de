#include "preload/sites/site.h"

#include <stddef.h>

enum clock_reader site_of_native_clock(const void *return_address, struct site **site)
{
    (void)return_address;
    *site = NULL;
    return READER_LIBRARY;
}

struct site *site_of_python_clock(enum timeit_read *timeit)
{
    *timeit = NOT_TIMEIT;
    return NULL;
}
