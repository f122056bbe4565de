# Real programs on a real GPU. Whatever cannot be built here makes its tests skip.
set(only_events test_own_effects)
set(only_cupti test_graph_nodes test_other_profilers)
# Another process on the GPU would be charged to the kernels that these measure.
set(serial test_blocked_time test_collectives test_context test_execution_time test_five_questions
           test_graph_nodes test_hangs test_hidden_wait test_idle test_own_effects test_python
           test_queue_time test_self_test test_step_diff test_steps test_teardown test_torchrun
           test_windows)

function(add_gpu_test group script timing)
  get_filename_component(name ${script} NAME_WE)
  add_python_test(${group} ${script})
  set_property(TEST ${group}.${name} APPEND PROPERTY ENVIRONMENT SYNCPROF_TEST_TIMING=${timing})
  if(name IN_LIST serial)
    set_tests_properties(${group}.${name} PROPERTIES RUN_SERIAL ON)
  endif()
endfunction()

file(GLOB scripts CONFIGURE_DEPENDS test_*.py)
foreach(script ${scripts})
  get_filename_component(name ${script} NAME_WE)
  if(NOT name IN_LIST only_cupti)
    add_gpu_test(gpu ${script} events)
  endif()
  if(NOT name IN_LIST only_events)
    add_gpu_test(gpu.cupti ${script} cupti)
  endif()
endforeach()

if(NOT NVCC)
  return()
endif()

# Libraries are sought by the toolkit's major version, because another's headers do not compile.
execute_process(COMMAND ${NVCC} --version OUTPUT_VARIABLE banner)
string(REGEX REPLACE ".*release ([0-9]+)\\..*" "\\1" cuda_major "${banner}")

add_custom_target(gpu_programs ALL)
add_dependencies(gpu_programs samples)

function(add_workload name source)
  add_cuda_program(${name} workloads/${source} ${ARGN})
  add_dependencies(gpu_programs ${name})
endfunction()

# Sets VARIABLE to the nvcc options that find LIBRARY's folder when linking and when running.
function(library_folder_options variable library)
  get_filename_component(folder ${library} DIRECTORY)
  set(${variable} -L${folder} -Xlinker=-rpath,${folder} PARENT_SCOPE)
endfunction()

add_workload(spin_scenarios spin_scenarios.cu -ldl)
add_workload(overlapping overlapping.cu)
add_workload(graphs graphs.cu)
add_workload(occupancies occupancies.cu)
add_workload(solver solver.cu)
add_workload(native_idler native_idler.cu)
add_workload(hazards hazards.cu)
add_workload(hazards_library hazards.cu -shared -Xcompiler=-fPIC)
add_workload(runtime_static runtime_api.cu)
add_workload(runtime_static_per_thread runtime_api.cu --default-stream per-thread)

find_cuda_library(CUDART_LIBRARY libcudart.so)
if(CUDART_LIBRARY)
  library_folder_options(options ${CUDART_LIBRARY})
  add_workload(runtime_shared runtime_api.cu -cudart shared ${options})
  add_workload(runtime_shared_per_thread runtime_api.cu -cudart shared ${options}
               --default-stream per-thread)
endif()

find_cuda_header(CUBLAS_INCLUDE_DIR cublas_v2.h)
find_cuda_library(CUBLAS_LIBRARY libcublas.so.${cuda_major})
if(CUBLAS_INCLUDE_DIR AND CUBLAS_LIBRARY)
  library_folder_options(options ${CUBLAS_LIBRARY})
  add_workload(cublas_products cublas_products.cu -isystem ${CUBLAS_INCLUDE_DIR} ${options}
               -l:libcublas.so.${cuda_major})
endif()

find_cuda_library(CUDA_DRIVER_LIBRARY libcuda.so libcuda.so.1)
if(CUDA_DRIVER_LIBRARY)
  add_executable(driver_api workloads/driver_api.c)
  target_include_directories(driver_api SYSTEM PRIVATE ${CUDA_INCLUDE_DIR})
  target_link_libraries(driver_api PRIVATE ${CUDA_DRIVER_LIBRARY})
  # The library may be the toolkit's stub, which must not be found at run time.
  set_target_properties(driver_api PROPERTIES SKIP_BUILD_RPATH ON)
  add_dependencies(gpu_programs driver_api)
endif()

find_cuda_header(CUPTI_INCLUDE_DIR cupti_activity.h)
find_cuda_library(CUPTI_LIBRARY libcupti.so.${cuda_major})
if(CUPTI_INCLUDE_DIR AND CUPTI_LIBRARY)
  add_library(cupti_judge MODULE cupti_judge.c)
  target_include_directories(cupti_judge SYSTEM PRIVATE ${CUDA_INCLUDE_DIR} ${CUPTI_INCLUDE_DIR})
  target_link_libraries(cupti_judge PRIVATE ${CUPTI_LIBRARY})
  add_dependencies(gpu_programs cupti_judge)
else()
  message(STATUS "CUPTI was not found: the GPU tests that count against it will skip")
endif()
