# The benchmark's programs. Nothing here is a test: tests/bench/run.sh runs them.
if(NVCC)
  add_custom_target(bench_programs ALL)
  foreach(name loop_worker never_idle remedies)
    add_cuda_program(${name} workloads/${name}.cu)
    add_dependencies(bench_programs ${name})
  endforeach()
endif()

find_package(Threads REQUIRED)
add_executable(instant_launches workloads/instant_launches.c)
target_link_libraries(instant_launches PRIVATE instant_runtime instant_driver Threads::Threads)
