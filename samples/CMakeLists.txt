if(NOT NVCC)
  return()
endif()
include(nvcc.cmake)

# Outside ALL: nvcc takes longer over these than the C compiler does over the product.
add_custom_target(samples)

foreach(sample q1_warmup q2_wrong_timer q3_tiny_launches q4_hidden_wait)
  add_cuda_program(${sample} ${sample}.cu)
  add_dependencies(samples ${sample})
endforeach()

find_cuda_header(NVTX_INCLUDE_DIR nvtx3/nvToolsExt.h)
if(NVTX_INCLUDE_DIR)
  add_cuda_program(q5_nvtx_range q5_nvtx_range.cu -isystem ${NVTX_INCLUDE_DIR} -ldl)
  add_dependencies(samples q5_nvtx_range)
else()
  message(STATUS "The NVTX headers were not found: the sample q5_nvtx_range is left out")
endif()
