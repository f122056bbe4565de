# Random calls from many threads, and random kills, on the fake driver.
find_package(Threads REQUIRED)
add_python_tests(test_kills test_many_threads)

add_library(stress_support STATIC caller.c nvtx_user.c progress.c tally.c)
target_include_directories(stress_support SYSTEM PUBLIC ${CUDA_INCLUDE_DIR})
target_link_libraries(stress_support PUBLIC fake_driver Threads::Threads ${CMAKE_DL_LIBS})
foreach(name handed_on many_threads victim)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE stress_support)
endforeach()

add_executable(flood flood.c)
target_link_libraries(flood PRIVATE instant_driver)

# A sanitizer would only slow the reader down, and must find the planted faults in the preload.
add_executable(count_rows count_rows.c progress.c tally.c)
add_executable(planted_fault planted_fault.c)
target_include_directories(planted_fault SYSTEM PRIVATE ${CUDA_INCLUDE_DIR})
target_link_libraries(planted_fault PRIVATE fake_driver Threads::Threads)
foreach(name count_rows planted_fault)
  target_compile_options(${name} PRIVATE -fno-sanitize=all)
endforeach()
target_link_options(count_rows PRIVATE -fno-sanitize=all)
