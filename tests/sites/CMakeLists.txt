find_package(Threads REQUIRED)
add_python_tests()

add_library(worker_thread MODULE programs/worker_thread.c)
target_include_directories(worker_thread SYSTEM PRIVATE ${CUDA_INCLUDE_DIR})
target_link_libraries(worker_thread PRIVATE fake_driver Threads::Threads)
