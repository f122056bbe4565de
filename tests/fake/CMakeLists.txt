# A fake driver and runtime, for tests only. Nothing that they report is a measurement.
find_package(Threads REQUIRED)

# Every call passes through the fake's lock and clock, which would order all threads in TSan's eyes.
set(hidden_from_tsan -fno-sanitize=thread)

add_library(virtual_clock MODULE virtual_clock.c)
target_compile_options(virtual_clock PRIVATE ${hidden_from_tsan})
target_link_libraries(virtual_clock PRIVATE Threads::Threads)

# NAME is libcuda.so.1 in the folder NAME.
function(add_fake_driver name)
  add_library(${name} SHARED entry_points.c services.c device.c handles.c
              contexts.c launches.c memory.c streams.c waits.c)
  target_compile_options(${name} PRIVATE ${hidden_from_tsan})
  target_link_libraries(${name} PRIVATE Threads::Threads m)
  target_link_options(${name} PRIVATE LINKER:-Bsymbolic)
  set_target_properties(${name} PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                        LIBRARY_OUTPUT_DIRECTORY ${name})
endfunction()
add_fake_driver(fake_driver)
add_fake_driver(old_driver)
target_compile_definitions(old_driver PRIVATE OLD_DRIVER)
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/old_driver.map "{ local: cuEventElapsedTime_v2; };\n")
target_link_options(old_driver PRIVATE LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/old_driver.map)

add_library(fake_cupti SHARED cupti.c)
target_compile_options(fake_cupti PRIVATE ${hidden_from_tsan} -ftls-model=initial-exec)
target_link_libraries(fake_cupti PRIVATE fake_driver)
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/cupti.map "libcupti.so.13 { global: *; };\n")
target_link_options(fake_cupti PRIVATE LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/cupti.map
                    LINKER:-Bsymbolic)
set_target_properties(fake_cupti PROPERTIES OUTPUT_NAME cupti SOVERSION 13
                      LIBRARY_OUTPUT_DIRECTORY fake_cupti)

# NAME is a copy of cudart MAJOR, and NAME_user is a library linked against it.
function(add_fake_runtime name major)
  set(versions ${CMAKE_CURRENT_BINARY_DIR}/${name}.map)
  file(WRITE ${versions} "libcudart.so.${major} { global: *; };\n")
  add_library(${name} SHARED runtime.c)
  target_compile_definitions(${name} PRIVATE RUNTIME_NAME="${name}")
  target_link_libraries(${name} PRIVATE fake_driver)
  target_link_options(${name} PRIVATE LINKER:--version-script=${versions} LINKER:-Bsymbolic)
  add_library(${name}_user MODULE runtime_user.c)
  target_link_libraries(${name}_user PRIVATE ${name})
  target_link_options(${name}_user PRIVATE LINKER:-z,now)
endfunction()
add_fake_runtime(runtime12 12)
add_fake_runtime(runtime13 13)
add_fake_runtime(runtime13_copy 13)
add_fake_runtime(runtime14 14)

# For benchmarks of the preload's own code.
add_library(instant_driver SHARED instant_driver.c)
target_link_libraries(instant_driver PRIVATE ${CMAKE_DL_LIBS})
target_compile_options(instant_driver PRIVATE -ftls-model=initial-exec)
target_link_options(instant_driver PRIVATE LINKER:-Bsymbolic)
set_target_properties(instant_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY instant_driver)
add_library(instant_runtime SHARED instant_runtime.c)
target_link_libraries(instant_runtime PRIVATE instant_driver ${CMAKE_DL_LIBS})
target_link_options(instant_runtime PRIVATE
                    LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/runtime13.map)
