find_package(ZLIB)
if(NOT ZLIB_FOUND)
  message(FATAL_ERROR "zlib was not found. Install zlib1g-dev (zlib-devel), or pass "
                      "-DZLIB_INCLUDE_DIR=FOLDER and -DZLIB_LIBRARY=FILE. samples/demo.sh fetches "
                      "it without root.")
endif()

# docs/architecture.md has the order of the folders, in which each uses only those before it.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
file(GLOB command_sources CONFIGURE_DEPENDS main.c verbs/*.c)
list(REMOVE_ITEM sources ${command_sources})
add_library(analysis STATIC ${sources})
target_link_libraries(analysis PUBLIC m ${CMAKE_DL_LIBS} PRIVATE ZLIB::ZLIB)
include(html/html.cmake)
write_initializers(${PROJECT_SOURCE_DIR}/format/spin_kernel.ptx spin_kernel.ptx)
target_include_directories(analysis PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

# The target has another name than the file, because the library is called syncprof too.
add_executable(syncprof_command ${command_sources})
target_link_libraries(syncprof_command PRIVATE analysis)
set_target_properties(syncprof_command PROPERTIES
  OUTPUT_NAME syncprof RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# Each row passes through many small functions.
set_target_properties(analysis syncprof_command PROPERTIES
  INTERPROCEDURAL_OPTIMIZATION ${SYNCPROF_LTO})
