# Installs and packages, each used from outside the checkout.
add_python_tests(test_cmake_install test_pip)
# Only `ctest -C release` runs these, as tests/release.sh does.
foreach(name release_aarch64 release_x86_64)
  add_python_test(release ${CMAKE_CURRENT_SOURCE_DIR}/${name}.py CONFIGURATIONS release)
endforeach()
# These compile the product again.
set_tests_properties(install.test_cmake_install install.test_pip release.release_aarch64
                     release.release_x86_64 PROPERTIES TIMEOUT 1800)
