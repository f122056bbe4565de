# The real preload, driven through the fake driver.
add_python_tests()
add_unit_test(test_kernel_label preload_core)

add_executable(linked_program programs/linked_program.c)
target_include_directories(linked_program SYSTEM PRIVATE ${CUDA_INCLUDE_DIR})
target_link_libraries(linked_program PRIVATE fake_driver)

add_library(lookups MODULE programs/lookups.c)
target_link_libraries(lookups PRIVATE ${CMAKE_DL_LIBS})
add_library(lookups_with_driver MODULE programs/lookups.c)
target_link_libraries(lookups_with_driver PRIVATE ${CMAKE_DL_LIBS} -Wl,--no-as-needed fake_driver)

add_library(other_interposer MODULE programs/other_interposer.c)
target_link_libraries(other_interposer PRIVATE ${CMAKE_DL_LIBS})
