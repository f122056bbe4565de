find_package(Threads REQUIRED)
include(CheckCCompilerFlag)
include(CheckIPOSupported)
include(gpu/spin_kernel.cmake)

# Everything that has no effect merely by being linked, so that unit tests can use it.
add_library(preload_core STATIC
  base/demangler.c base/handle_table.c base/loader.c base/message.c base/origin.c base/own_thread.c
  base/real_clock.c base/settings.c base/shell_quote.c base/slab.c
  buffer/call_buffer.c buffer/notes.c
  clocks/python_time.c clocks/readings.c clocks/watch.c
  gpu/anchors.c gpu/bracket.c gpu/calibration.c gpu/contexts.c gpu/driver.c gpu/event_pool.c
  gpu/gpu_clock.c gpu/kernels.c gpu/program_handles.c gpu/sampling.c gpu/spin_kernel.c gpu/streams.c
  ranges/injection.c ranges/ranges.c ranges/texts.c
  window/plan.c window/window.c
  writer/arrivals.c writer/call_rows.c writer/csv.c writer/descriptor.c writer/event_times.c
  writer/execution.c writer/keeper.c writer/kernel_label.c writer/kernel_name.c writer/lanes.c
  writer/losses.c writer/meta_rows.c writer/note_replay.c writer/note_rows.c writer/old_trace.c
  writer/open_ranges.c writer/pacing.c writer/recording.c writer/replay.c writer/site_cells.c
  writer/summary.c writer/trace_file.c writer/trace_name.c writer/waiting.c writer/writer.c)
target_include_directories(preload_core SYSTEM PUBLIC ${CUDA_INCLUDE_DIR})
target_include_directories(preload_core PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(preload_core PUBLIC SYNCPROF_PRELOAD)
target_link_libraries(preload_core PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
include(sites/sites.cmake)

add_library(preload SHARED
  session.c
  clocks/interposers.c
  hooks/arguments.c hooks/bypass.c hooks/dlclose.c hooks/dlsym.c hooks/driver_wrappers.c
  hooks/endings.c hooks/hook_table.c hooks/intercept.c hooks/lifecycle.c hooks/next_definition.c
  hooks/polling.c hooks/resolver.c hooks/runtime_call.c hooks/runtime_wrappers.c
  hooks/thread_sanitizer.c hooks/transfer.c hooks/unrecorded.c
  ranges/nvtx.c)
target_link_libraries(preload PRIVATE preload_core)

# A hooked call passes through a dozen small modules. Link-time optimization makes them one.
if(NOT DEFINED SYNCPROF_LTO)
  check_ipo_supported(RESULT SYNCPROF_LTO)
endif()
set(SYNCPROF_LTO ${SYNCPROF_LTO} PARENT_SCOPE)
# On x86-64: prefetch for writing, and clear small structs without the slow-starting `rep stos`.
foreach(flag -mprfchw -mstringop-strategy=libcall)
  string(MAKE_C_IDENTIFIER HAVE${flag} have_flag)
  check_c_compiler_flag(${flag} ${have_flag})
  if(${have_flag})
    list(APPEND tuning_flags ${flag})
  endif()
endforeach()
foreach(target preload_core preload)
  set_target_properties(${target} PROPERTIES C_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON
                        INTERPROCEDURAL_OPTIMIZATION ${SYNCPROF_LTO})
  # Other models can allocate on a thread's first access.
  target_compile_options(${target} PRIVATE -ftls-model=initial-exec -fno-plt ${tuning_flags})
endforeach()
# It would separate their assembly from the functions that this names.
set_source_files_properties(hooks/dlsym.c hooks/runtime_wrappers.c PROPERTIES COMPILE_OPTIONS -fno-lto)

set(exports ${CMAKE_CURRENT_SOURCE_DIR}/hooks/exports.map)
# -Bsymbolic: our own tables must point at our wrappers, even if the program has such names too.
target_link_options(preload PRIVATE
  LINKER:--version-script=${exports} LINKER:-Bsymbolic LINKER:-z,now LINKER:-z,nodelete)
set_target_properties(preload PROPERTIES OUTPUT_NAME syncprof LINK_DEPENDS ${exports}
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
