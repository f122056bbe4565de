# The preload among other libraries, and the drivers that syncprof doctor is tested on.
find_package(Threads REQUIRED)
add_python_tests(test_builds)
# It builds the library twice more.
set_tests_properties(loader.test_builds PROPERTIES TIMEOUT 1800)

# The fake driver under another name, for a libcuda.so.1 to stand in front of. It counts its calls.
get_target_property(fake_sources fake_driver SOURCES)
get_target_property(fake_libraries fake_driver LINK_LIBRARIES)
list(TRANSFORM fake_sources PREPEND ${PROJECT_SOURCE_DIR}/tests/fake/)
add_library(inner_driver SHARED ${fake_sources} programs/count_calls.c)
target_compile_options(inner_driver PRIVATE -finstrument-functions)
target_link_libraries(inner_driver PRIVATE ${fake_libraries})
target_link_options(inner_driver PRIVATE LINKER:-Bsymbolic)

foreach(name forwarding_driver troubled_driver)
  add_library(${name} SHARED programs/${name}.c)
  target_link_libraries(${name} PRIVATE -Wl,--no-as-needed inner_driver ${CMAKE_DL_LIBS})
  target_link_options(${name} PRIVATE LINKER:-Bsymbolic)
  set_target_properties(${name} PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                        LIBRARY_OUTPUT_DIRECTORY ${name})
endforeach()

foreach(name observer three_routes)
  add_executable(${name} programs/${name}.c)
  target_include_directories(${name} SYSTEM PRIVATE ${CUDA_INCLUDE_DIR})
  target_link_libraries(${name} PRIVATE fake_driver ${CMAKE_DL_LIBS})
endforeach()

foreach(name chained_interposer early_allocator early_locale loading_plugin lookalikes
             quota thread_witness)
  add_library(${name} MODULE programs/${name}.c)
  target_link_libraries(${name} PRIVATE ${CMAKE_DL_LIBS})
endforeach()
# Only this plugin's own search path leads to the lookalikes.
set_target_properties(lookalikes PROPERTIES LIBRARY_OUTPUT_DIRECTORY private)
target_link_options(loading_plugin PRIVATE "LINKER:-rpath,${CMAKE_CURRENT_BINARY_DIR}/private")
