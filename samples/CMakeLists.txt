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
  foreach(sample q5_nvtx_range regressions)
    add_cuda_program(${sample} ${sample}.cu -isystem ${NVTX_INCLUDE_DIR} -ldl)
    add_dependencies(samples ${sample})
  endforeach()
else()
  message(STATUS "The NVTX headers were not found: q5_nvtx_range and regressions are left out")
endif()
