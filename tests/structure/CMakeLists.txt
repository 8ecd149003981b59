if(NOT HEDDLE_COMPILE_TESTS)
  return()
endif()
heddle_add_test("the sources keep to their layers" structure
  "${CMAKE_CURRENT_SOURCE_DIR}/check.sh" "${PROJECT_SOURCE_DIR}")
heddle_add_test("each kind of breach is refused" structure
  "${CMAKE_CURRENT_SOURCE_DIR}/self_test.sh")
