find_package(Threads REQUIRED)
add_python_tests(test_native)

add_library(worker_thread MODULE programs/worker_thread.c)
target_include_directories(worker_thread SYSTEM PRIVATE ${CUDA_INCLUDE_DIR})
target_link_libraries(worker_thread PRIVATE fake_driver Threads::Threads)
# A test looks for its frame, which a last call by a jump would not leave.
target_compile_options(worker_thread PRIVATE -fno-optimize-sibling-calls)

add_executable(idler programs/idler.c)
target_include_directories(idler SYSTEM PRIVATE ${CUDA_INCLUDE_DIR})
target_link_libraries(idler PRIVATE fake_driver Threads::Threads)

# ASan would object to the copies of it that are loaded side by side.
add_library(stand_in_torch MODULE programs/stand_in_torch.c)
target_compile_options(stand_in_torch PRIVATE -fno-sanitize=all)
target_link_options(stand_in_torch PRIVATE -Wl,-Bsymbolic)

# With no line numbers, like the real one.
add_library(static_cudart STATIC programs/static_cudart.c)
target_include_directories(static_cudart SYSTEM PRIVATE ${CUDA_INCLUDE_DIR})
target_compile_options(static_cudart PRIVATE -g0 -fPIC -fno-sanitize=all)

add_executable(resolve programs/resolve.c)
target_link_libraries(resolve PRIVATE analysis)

# For tests/bench/own_cost.py.
add_library(python_launches MODULE ../bench/workloads/instant_launches.c)
target_link_libraries(python_launches PRIVATE instant_runtime instant_driver Threads::Threads)
