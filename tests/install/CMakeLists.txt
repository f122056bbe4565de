# Installs and packages, each used from outside the checkout.
add_python_tests()
# These compile the product again.
set_tests_properties(
  install.test_cmake_install install.test_pip install.test_release_aarch64
  install.test_release_x86_64 PROPERTIES TIMEOUT 1800 COST 1000)
