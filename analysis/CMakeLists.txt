# docs/internals/architecture.md has the order of the folders, in which each uses only those before it.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c ${PROJECT_SOURCE_DIR}/format/*.c)
file(GLOB command_sources CONFIGURE_DEPENDS main.c verbs/*.c)
list(REMOVE_ITEM sources ${command_sources})
add_library(analysis STATIC ${sources})
target_link_libraries(analysis PRIVATE ${ZLIB_LIBRARY} ${SQLITE_LIBRARY} ${YAJL_LIBRARY}
                      PUBLIC m pthread ${CMAKE_DL_LIBS})
# A block may be in a temporary file, which the C library knows nothing of: see support/memory.h.
target_link_options(analysis INTERFACE LINKER:--wrap=free,--wrap=realloc,--undefined=__wrap_free)
target_include_directories(analysis SYSTEM PRIVATE
                           ${ZLIB_INCLUDE_DIR} ${SQLITE_INCLUDE_DIR} ${YAJL_INCLUDE_DIR})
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
