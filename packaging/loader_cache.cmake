# Runs at the end of cmake --install, and says what to put in LD_PRELOAD. The loader finds a bare
# name in a folder such as /usr/local/lib only once ldconfig has seen it there.

function(is_searched_by_loader folder result)
  # With these flags it only lists what it would do.
  execute_process(COMMAND ${ldconfig} -N -X -v OUTPUT_VARIABLE listing ERROR_QUIET)
  string(REGEX MATCHALL "(^|\n)/[^:\n]*" searched "${listing}")
  set(${result} FALSE PARENT_SCOPE)
  foreach(each IN LISTS searched)
    string(STRIP "${each}" each)
    get_filename_component(each "${each}" REALPATH)
    if("${each}" STREQUAL "${folder}")
      set(${result} TRUE PARENT_SCOPE)
    endif()
  endforeach()
endfunction()

# A staged tree is not yet where it will be used.
if("$ENV{DESTDIR}" STREQUAL "")
  get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}/" ABSOLUTE)
  get_filename_component(folder "${library_folder}" REALPATH BASE_DIR "${prefix}")
  set(preload "${folder}/libsyncprof.so")
  find_program(ldconfig ldconfig PATHS /sbin /usr/sbin NO_DEFAULT_PATH)
  if(ldconfig)
    is_searched_by_loader("${folder}" is_searched)
  endif()
  if(is_searched)
    execute_process(COMMAND ${ldconfig} -X RESULT_VARIABLE status ERROR_QUIET)
    if(status EQUAL 0)
      set(preload libsyncprof.so)
    endif()
  endif()
  message(STATUS "To record without the command: LD_PRELOAD=${preload} ./app")
endif()
