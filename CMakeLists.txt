cmake_minimum_required(VERSION 3.18)
project(syncprof VERSION 0.1.0 LANGUAGES C)

option(SYNCPROF_WERROR "Treat compiler warnings as errors" OFF)
option(SYNCPROF_TESTS "Build the tests (needs cmocka and Python 3)" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_path(UTHASH_INCLUDE_DIR uthash.h DOC "Folder that holds uthash.h")
if(NOT UTHASH_INCLUDE_DIR)
  message(FATAL_ERROR "uthash.h was not found. Install uthash-dev (uthash-devel), or pass "
                      "-DUTHASH_INCLUDE_DIR=FOLDER. samples/demo.sh fetches it without root.")
endif()

find_program(NVCC nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda /opt/cuda
             PATH_SUFFIXES bin DOC "Builds the samples and the GPU tests; optional")
if(NVCC)
  get_filename_component(CUDA_HOME "${NVCC}" REALPATH)
  get_filename_component(CUDA_HOME "${CUDA_HOME}/../.." ABSOLUTE)
endif()
find_path(CUDA_INCLUDE_DIR cuda.h HINTS ${CUDA_HOME} ENV CUDA_HOME ENV CUDA_PATH
          PATHS /usr/local/cuda /opt/cuda PATH_SUFFIXES include DOC "Folder that holds cuda.h")
if(NOT CUDA_INCLUDE_DIR)
  message(FATAL_ERROR "cuda.h was not found. Install the headers of CUDA 12 or later, or pass "
                      "-DCUDA_INCLUDE_DIR=FOLDER.")
endif()

add_compile_definitions(_GNU_SOURCE SYNCPROF_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wstrict-prototypes
                    -Wmissing-prototypes $<$<BOOL:${SYNCPROF_WERROR}>:-Werror>)
include_directories(${PROJECT_SOURCE_DIR})
include_directories(SYSTEM ${UTHASH_INCLUDE_DIR})

add_subdirectory(preload)
add_subdirectory(analysis)
add_subdirectory(samples)
if(SYNCPROF_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
