/* A file of another kind may be skipped, so a damaged trace must never pass for one. */
#include "tests/unit.h"

#include "analysis/input/rows.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static bool is_no_trace(const char *bytes, size_t length)
{
    int file = memfd_create("trace", MFD_CLOEXEC);
    assert_int_equal(write(file, bytes, length), length);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    struct problem problem;
    assert_false(rows_read(path, NULL, NULL, NULL, &problem));
    close(file);
    return problem.no_trace;
}

#define IS_NO_TRACE(literal) is_no_trace(literal, sizeof(literal) - 1)
#define GZIP_START "\x1F\x8B\x08\0\0\0\0\0\0\x03"

TEST(empty_and_foreign_files_are_no_trace)
{
    assert_true(IS_NO_TRACE(""));
    assert_true(IS_NO_TRACE("\n,,\n"));
    assert_true(IS_NO_TRACE("\xFF\xFE"));
    assert_true(IS_NO_TRACE(GZIP_START "\x03\0\0\0\0\0\0\0\0\0"));
    assert_true(IS_NO_TRACE("id,name,kind\n1,Oslo,other\n"));
    assert_true(IS_NO_TRACE("table,side,part,time_ns,kind,site,range,start_ns,path,name,count\n"));
    assert_true(IS_NO_TRACE("A trace needs the columns kind, name, start_ns and api_ns.\n"));
    assert_true(IS_NO_TRACE("{\"a\": \"never closed\n\n"));
    assert_true(IS_NO_TRACE("\177ELF\2\1\1\0\0\0\xFF\n\""));
    assert_true(IS_NO_TRACE("PK\3\4\0\0kind,name,start_ns,api_ns\n"));
}

TEST(a_damaged_trace_is_still_a_trace)
{
    assert_false(IS_NO_TRACE("kind,name,start_ns\n"));
    assert_false(IS_NO_TRACE("kind,name,start_ns,api_ns,name\n"));
    assert_false(IS_NO_TRACE("kind,\"name,start_ns,api_ns\n"));
    assert_false(IS_NO_TRACE("kind,name,start_ns,api_ns,\0\n"));
    assert_false(IS_NO_TRACE("id,kind,api,na"));
    assert_false(IS_NO_TRACE("1,meta,,format,,3063,,,,,,,,,,,,,,,,,,1\n"));
    assert_false(IS_NO_TRACE("kernel,a,1,2\nkind,name,start_ns,api_ns\n"));
    assert_false(IS_NO_TRACE(GZIP_START));
    assert_false(IS_NO_TRACE(GZIP_START "\xFF\xFF"));
    assert_false(IS_NO_TRACE(GZIP_START "\x01\x20\0\xDF\xFFid,k"));
}

TEST(a_file_that_cannot_be_read_may_be_a_trace)
{
    struct problem problem;
    assert_false(rows_read("/proc/self/absent", NULL, NULL, NULL, &problem));
    assert_false(problem.no_trace);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(empty_and_foreign_files_are_no_trace),
        cmocka_unit_test(a_damaged_trace_is_still_a_trace),
        cmocka_unit_test(a_file_that_cannot_be_read_may_be_a_trace),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
