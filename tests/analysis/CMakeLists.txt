foreach(name test_levels test_no_trace test_number test_quantile test_spill test_statistics
             test_units test_utf8)
  add_unit_test(${name} analysis)
endforeach()
add_unit_test(test_read_ahead analysis)
target_link_options(test_read_ahead PRIVATE LINKER:--wrap=pthread_create,--wrap=pthread_join)
add_python_tests(test_html_browser test_html_size test_html_steps)
set_tests_properties(analysis.test_threads PROPERTIES LABELS "analysis;threads")

# Every build compiles the fuzzer's entry, so that it is linted. Only fuzz.sh links it.
add_library(fuzz_entry OBJECT fuzz_report.c)
add_executable(fuzz_report EXCLUDE_FROM_ALL)
target_link_libraries(fuzz_report PRIVATE fuzz_entry analysis)
target_link_options(fuzz_report PRIVATE -fsanitize=fuzzer LINKER:--wrap=native_resolve)
set_target_properties(fuzz_report PROPERTIES INTERPROCEDURAL_OPTIMIZATION ${SYNCPROF_LTO})
