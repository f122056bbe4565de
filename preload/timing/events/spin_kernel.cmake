# Makes the two files that spin_kernel.c includes, in the build folder.

# Writes the bytes of FILE, if there is one, as the C initializers NAME.inc.
function(write_initializers file name)
  set(digits "")
  if(EXISTS ${file})
    file(READ ${file} digits HEX)
  endif()
  string(REGEX REPLACE "(..)" "0x\\1," initializers "${digits}")
  file(GENERATE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/${name}.inc CONTENT "${initializers}\n")
endfunction()

set(ptx ${PROJECT_SOURCE_DIR}/format/spin_kernel.ptx)
set(fatbin ${CMAKE_CURRENT_BINARY_DIR}/spin_kernel.fatbin)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ptx})
file(REMOVE ${fatbin})
if(NVCC)
  execute_process(COMMAND ${NVCC} -fatbin -arch=all-major ${ptx} -o ${fatbin}
                  OUTPUT_QUIET ERROR_QUIET)
endif()
if(NOT EXISTS ${fatbin})
  message(STATUS "No nvcc compiled the calibration kernel: the driver will, on first use")
endif()
write_initializers(${ptx} spin_kernel.ptx)
write_initializers(${fatbin} spin_kernel.fatbin)
