# The real preload, driven through the fake driver.
find_package(Threads REQUIRED)
add_python_tests(test_cupti test_disk test_endings test_gpu_clock test_sampling test_windows)
add_unit_test(test_kernel_label preload_core)
add_unit_test(test_slab preload_core)

add_library(other_profiler MODULE programs/other_profiler.c)
target_link_libraries(other_profiler PRIVATE fake_cupti)
if(EXISTS ${CUDA_INCLUDE_DIR}/cupti_activity.h)
  add_library(cupti_layouts OBJECT programs/cupti_layouts.c)
  target_include_directories(cupti_layouts SYSTEM PRIVATE ${CUDA_INCLUDE_DIR})
endif()

add_executable(linked_program programs/linked_program.c)
target_include_directories(linked_program SYSTEM PRIVATE ${CUDA_INCLUDE_DIR})
target_link_libraries(linked_program PRIVATE fake_driver)

add_library(lookups MODULE programs/lookups.c)
target_link_libraries(lookups PRIVATE ${CMAKE_DL_LIBS})
add_library(lookups_with_driver MODULE programs/lookups.c)
target_link_libraries(lookups_with_driver PRIVATE ${CMAKE_DL_LIBS} -Wl,--no-as-needed fake_driver)

add_library(other_interposer MODULE programs/other_interposer.c)
# A sanitizer looks up its RTLD_NEXT through this dlsym, which must therefore end in a jump.
target_compile_options(other_interposer PRIVATE -O2 -fno-sanitize=all)
target_link_libraries(other_interposer PRIVATE ${CMAKE_DL_LIBS})

add_library(no_locks MODULE programs/no_locks.c)
add_library(faulty_disk MODULE programs/faulty_disk.c)
add_executable(cancelled_caller programs/cancelled_caller.c)
target_include_directories(cancelled_caller SYSTEM PRIVATE ${CUDA_INCLUDE_DIR})
target_link_libraries(cancelled_caller PRIVATE fake_driver Threads::Threads)
add_library(slow_plugin MODULE programs/slow_plugin.c)
add_executable(unusual_callers programs/unusual_callers.c)
target_include_directories(unusual_callers SYSTEM PRIVATE ${CUDA_INCLUDE_DIR})
target_link_libraries(unusual_callers PRIVATE fake_driver Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(unusual_callers PROPERTIES ENABLE_EXPORTS ON)

add_executable(steady_launches programs/steady_launches.c)
target_link_libraries(steady_launches PRIVATE instant_runtime instant_driver ${CMAKE_DL_LIBS})
set_target_properties(steady_launches PROPERTIES ENABLE_EXPORTS ON)

if(EXISTS ${CUDA_INCLUDE_DIR}/nvtx3/nvToolsExtPayload.h)
  add_executable(real_payloads programs/real_payloads.c)
  target_include_directories(real_payloads SYSTEM PRIVATE ${CUDA_INCLUDE_DIR})
  target_link_libraries(real_payloads PRIVATE fake_driver ${CMAKE_DL_LIBS})
endif()
if(EXISTS ${CUDA_INCLUDE_DIR}/nvtx3/nvToolsExt.h)
  add_executable(real_nvtx programs/real_nvtx.c)
  target_include_directories(real_nvtx SYSTEM PRIVATE ${CUDA_INCLUDE_DIR})
  target_link_libraries(real_nvtx PRIVATE fake_driver ${CMAKE_DL_LIBS})
  add_library(early_range MODULE programs/early_range.c)
  target_include_directories(early_range SYSTEM PRIVATE ${CUDA_INCLUDE_DIR})
  target_link_libraries(early_range PRIVATE ${CMAKE_DL_LIBS})
endif()

add_library(early_reader SHARED programs/early_reader.c)
add_executable(clock_readers programs/clock_readers.c)
target_include_directories(clock_readers SYSTEM PRIVATE ${CUDA_INCLUDE_DIR})
target_link_libraries(clock_readers PRIVATE early_reader fake_driver Threads::Threads ${CMAKE_DL_LIBS})
# Named as a library is that is not the user's.
set_target_properties(early_reader PROPERTIES OUTPUT_NAME nccl_early_reader)

# For tests/bench/own_cost.py.
add_executable(host_calls ../bench/workloads/host_calls.c)
target_include_directories(host_calls SYSTEM PRIVATE ${CUDA_INCLUDE_DIR})
target_link_libraries(host_calls PRIVATE early_reader fake_driver ${CMAKE_DL_LIBS})
target_compile_definitions(host_calls PRIVATE $<$<TARGET_EXISTS:real_nvtx>:HAVE_NVTX>)
