find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
find_path(CMOCKA_INCLUDE_DIR cmocka.h)
find_library(CMOCKA_LIBRARY cmocka)
if(NOT CMOCKA_INCLUDE_DIR OR NOT CMOCKA_LIBRARY)
  message(FATAL_ERROR "cmocka was not found. tests/run.sh fetches it without root.")
endif()

# A cmocka program: NAME.c in the calling folder, linked with the remaining arguments.
function(add_unit_test name)
  add_executable(${name} ${name}.c)
  target_include_directories(${name} SYSTEM PRIVATE ${CMOCKA_INCLUDE_DIR})
  target_link_libraries(${name} PRIVATE ${CMOCKA_LIBRARY} ${ARGN})
  set_target_properties(${name} PROPERTIES INTERPROCEDURAL_OPTIMIZATION ${SYNCPROF_LTO})
  get_filename_component(group ${CMAKE_CURRENT_SOURCE_DIR} NAME)
  add_test(NAME ${group}.${name} COMMAND ${name})
  set_tests_properties(${group}.${name} PROPERTIES LABELS ${group} TIMEOUT 120)
endfunction()

# The remaining arguments go to add_test. A script whose tests all skip exits 77.
function(add_python_test group script)
  get_filename_component(name ${script} NAME_WE)
  set(environment PYTHONPATH=${PROJECT_SOURCE_DIR}/tests SYNCPROF_BUILD=${PROJECT_BINARY_DIR}
                  CUDA_INCLUDE_DIR=${CUDA_INCLUDE_DIR})
  add_test(NAME ${group}.${name} COMMAND Python3::Interpreter ${script} ${ARGN})
  set_tests_properties(${group}.${name} PROPERTIES LABELS ${group} TIMEOUT 600
                       SKIP_RETURN_CODE 77 ENVIRONMENT "${environment}")
endfunction()

# Every test_*.py in the calling folder. The arguments name the slow ones, which then start first.
function(add_python_tests)
  file(GLOB scripts CONFIGURE_DEPENDS test_*.py)
  get_filename_component(group ${CMAKE_CURRENT_SOURCE_DIR} NAME)
  foreach(script ${scripts})
    add_python_test(${group} ${script})
  endforeach()
  foreach(name ${ARGN})
    set_tests_properties(${group}.${name} PROPERTIES COST 100)
  endforeach()
endfunction()

# TSan would only slow down most tests that read traces with the command. So it gets a copy of its
# own, for analysis.test_threads.
if(CMAKE_C_FLAGS MATCHES "-fsanitize=thread")
  get_target_property(library_sources analysis SOURCES)
  get_target_property(command_sources syncprof_command SOURCES)
  get_target_property(libraries analysis LINK_LIBRARIES)
  get_target_property(link_options analysis INTERFACE_LINK_OPTIONS)
  add_executable(syncprof_under_tsan ${library_sources} ${command_sources} analysis/many_cores.c)
  add_dependencies(syncprof_under_tsan analysis)
  target_link_libraries(syncprof_under_tsan PRIVATE ${libraries})
  target_link_options(syncprof_under_tsan PRIVATE LINKER:--wrap=sched_getaffinity
                      ${link_options})
  target_compile_definitions(syncprof_under_tsan PRIVATE THREADED_CALLS=1
                             SYNCPROF_LIBRARY_FOLDER="..")
  target_include_directories(syncprof_under_tsan SYSTEM PRIVATE
    $<TARGET_PROPERTY:analysis,INCLUDE_DIRECTORIES> ${PROJECT_BINARY_DIR}/analysis/html)
  target_compile_options(analysis PUBLIC -fno-sanitize=thread)
  target_link_options(analysis PUBLIC -fno-sanitize=thread)
endif()

add_subdirectory(fake)
add_subdirectory(loader)
add_subdirectory(analysis)
add_subdirectory(preload)
add_subdirectory(sites)
add_subdirectory(python)
add_subdirectory(released)
add_subdirectory(stress)
add_subdirectory(install)
add_subdirectory(gpu)
add_subdirectory(bench)
