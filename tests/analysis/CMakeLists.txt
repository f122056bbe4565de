foreach(name test_number test_rank test_units test_utf8)
  add_unit_test(${name} analysis)
endforeach()
add_python_tests()
