# Builds CUDA programs with plain nvcc commands, so that the project itself needs only a C compiler.

# Parts of CUDA live in the toolkit, in its extras, or only in the pip packages that PyTorch brings.
execute_process(
  COMMAND python3 -c "import nvidia; print(*nvidia.__path__, sep=';', end='')"
  OUTPUT_VARIABLE pip_folders ERROR_QUIET)
set(cuda_roots)
foreach(toolkit ${CUDA_HOME} ${CUDA_INCLUDE_DIR}/..)
  file(GLOB targets ${toolkit}/targets/*)
  list(APPEND cuda_roots ${toolkit} ${targets} ${toolkit}/extras/CUPTI)
endforeach()
foreach(folder ${pip_folders})
  file(GLOB packages ${folder}/*)
  list(APPEND cuda_roots ${packages})
endforeach()
set_property(GLOBAL PROPERTY CUDA_ROOTS ${cuda_roots})

function(find_cuda_header variable header)
  get_property(roots GLOBAL PROPERTY CUDA_ROOTS)
  find_path(${variable} ${header} HINTS ${roots} PATH_SUFFIXES include)
endfunction()

# The remaining arguments are file names: pip packages have only the versioned ones.
function(find_cuda_library variable)
  get_property(roots GLOBAL PROPERTY CUDA_ROOTS)
  find_library(${variable} NAMES ${ARGN} NAMES_PER_DIR HINTS ${roots}
               PATHS ENV LD_LIBRARY_PATH /usr/local/nvidia
               PATH_SUFFIXES lib64 lib lib64/stubs lib/stubs)
endfunction()

# Code built for the GPU at hand needs no PTX compilation at start-up, which a trace would show.
# With no GPU, nvcc warns or fails, and its default architecture is used.
execute_process(COMMAND ${NVCC} -arch=native --dryrun -x cu -c /dev/null
                RESULT_VARIABLE status OUTPUT_QUIET ERROR_VARIABLE messages)
if(status EQUAL 0 AND NOT messages MATCHES "nvcc warning")
  set_property(GLOBAL PROPERTY NVCC_ARCH -arch=native)
endif()

# A target NAME, outside ALL, that builds SOURCE into NAME in the calling folder's build folder.
# The remaining arguments go to nvcc.
function(add_cuda_program name source)
  get_property(arch GLOBAL PROPERTY NVCC_ARCH)
  set(warnings -Wno-deprecated-gpu-targets -Xcompiler=-Wall,-Wextra,-Wshadow)
  if(SYNCPROF_WERROR)
    list(APPEND warnings -Werror=all-warnings -Xcompiler=-Werror)
  endif()
  # The rule's output is a stamp, because Ninja refuses a file that has its target's path.
  add_custom_command(
    OUTPUT ${name}.stamp
    COMMAND ${NVCC} -std=c++17 -O2 -g ${arch} ${warnings} -I${CMAKE_CURRENT_FUNCTION_LIST_DIR}
            ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${name} ${ARGN}
    COMMAND ${CMAKE_COMMAND} -E touch ${name}.stamp
    DEPENDS ${source} ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/support.cuh
    COMMENT "Building CUDA program ${name}"
    VERBATIM)
  add_custom_target(${name} DEPENDS ${name}.stamp)
  set_property(TARGET ${name} PROPERTY ADDITIONAL_CLEAN_FILES ${name})
endfunction()
