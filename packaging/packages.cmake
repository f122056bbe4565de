# The tarball and the .deb that cpack makes.
set(CPACK_GENERATOR TGZ DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_PACKAGE_FILE_NAME syncprof-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Profiler for unmodified CUDA programs")
set(CPACK_PACKAGE_DESCRIPTION
    "Tells launch overhead, execution and waiting apart, and says what to change.")
set(CPACK_PACKAGE_VENDOR syncprof)
set(CPACK_PACKAGE_CONTACT syncprof CACHE STRING "The Maintainer field of the .deb")
set(CPACK_STRIP_FILES ON)
# Whatever the packager's umask.
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_VERBATIM_VARIABLES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE arm64)
else()
  set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE amd64)
endif()
# Its addr2line gives the lines of C++ programs.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS binutils)
# release.sh names the dependencies, since they are not those of the machine that builds.
find_program(DPKG_SHLIBDEPS dpkg-shlibdeps)
if(DPKG_SHLIBDEPS AND NOT CPACK_DEBIAN_PACKAGE_DEPENDS AND NOT CMAKE_CROSSCOMPILING)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
endif()

include(CPack)
