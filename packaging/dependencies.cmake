# Finds what the build needs from outside: uthash, cuda.h and, if there is one, nvcc.

# For pip, whose users may have no root, and whose index has neither uthash nor zlib.
if(SYNCPROF_FETCH)
  set(fetched ${PROJECT_BINARY_DIR}/deps)
  # Whatever stays missing is reported where it is looked for.
  function(fetch what)
    execute_process(COMMAND ${CMAKE_COMMAND} -E env SYNCPROF_DEPS=${fetched}
                            bash ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/fetch.sh ${what})
  endfunction()
  find_path(UTHASH_INCLUDE_DIR uthash.h)
  if(NOT UTHASH_INCLUDE_DIR)
    fetch(uthash)
  endif()
  find_package(ZLIB QUIET)
  if(NOT ZLIB_FOUND)
    fetch(zlib)
    if(EXISTS ${fetched}/libz)
      get_filename_component(ZLIB_LIBRARY ${fetched}/libz REALPATH)
    endif()
  endif()
  list(APPEND CMAKE_PREFIX_PATH ${fetched}/root/usr)
endif()

find_path(UTHASH_INCLUDE_DIR uthash.h DOC "Folder that holds uthash.h")
if(NOT UTHASH_INCLUDE_DIR)
  message(FATAL_ERROR "uthash.h was not found. Install uthash-dev (uthash-devel), or pass "
                      "-DUTHASH_INCLUDE_DIR=FOLDER, which pip takes in the variable CMAKE_ARGS. "
                      "With apt or dnf, -DSYNCPROF_FETCH=ON fetches it without root.")
endif()

find_program(NVCC nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda /opt/cuda
             PATH_SUFFIXES bin DOC "Builds the samples and the GPU tests; optional")
if(NVCC)
  get_filename_component(CUDA_HOME "${NVCC}" REALPATH)
  get_filename_component(CUDA_HOME "${CUDA_HOME}/../.." ABSOLUTE)
endif()
if(SKBUILD)
  # The header that pyproject.toml asks for comes first: the machine's toolkit may be too old.
  find_path(CUDA_INCLUDE_DIR cuda.h PATHS ${CMAKE_PREFIX_PATH} PATH_SUFFIXES nvidia/cu13/include
            NO_DEFAULT_PATH)
endif()
find_path(CUDA_INCLUDE_DIR cuda.h HINTS ${CUDA_HOME} ENV CUDA_HOME ENV CUDA_PATH
          PATHS /usr/local/cuda /opt/cuda PATH_SUFFIXES include DOC "Folder that holds cuda.h")
if(NOT EXISTS "${CUDA_INCLUDE_DIR}/cuda.h")
  message(FATAL_ERROR "cuda.h was not found. Install the headers of CUDA 12 or later, or pass "
                      "-DCUDA_INCLUDE_DIR=FOLDER.")
endif()
file(STRINGS "${CUDA_INCLUDE_DIR}/cuda.h" too_old
     REGEX "^#define CUDA_VERSION ([0-9]|1[01])[0-9][0-9][0-9]$")
if(too_old)
  message(FATAL_ERROR "${CUDA_INCLUDE_DIR}/cuda.h is older than CUDA 12. Pass a newer one with "
                      "-DCUDA_INCLUDE_DIR=FOLDER.")
endif()
message(STATUS "Found cuda.h: ${CUDA_INCLUDE_DIR}")
