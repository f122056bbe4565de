# The checks of syncprof doctor, and why a run left no trace.
target_sources(analysis PRIVATE
  doctor/check.c doctor/command.c doctor/driver.c doctor/executable.c doctor/launchers.c
  doctor/missing_trace.c doctor/overhear.c doctor/probe.c doctor/probe_child.c doctor/self_test.c
  doctor/settings.c doctor/surroundings.c)
target_link_libraries(analysis PUBLIC ${CMAKE_DL_LIBS})

# The self-test times the kernel that the preload calibrates with.
write_initializers(${PROJECT_SOURCE_DIR}/preload/gpu/spin_kernel.ptx spin_kernel.ptx)
target_include_directories(analysis PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
