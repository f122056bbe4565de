/* cmocka, after the standard headers that it needs but does not include. */
#ifndef SYNCPROF_TESTS_UNIT_H
#define SYNCPROF_TESTS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

#endif
