# `./dev gpu`, with stand-ins for the compilers and for every program that needs a GPU.
if(HEDDLE_TEST_TAG)
  return()
endif()

add_executable(stand-in-cases stand_in_cases.cpp)
target_link_libraries(stand-in-cases PRIVATE heddle-test-support)

# Like the tests that run a compiler, these would find nothing new under a sanitizer.
if(NOT HEDDLE_COMPILE_TESTS)
  return()
endif()
heddle_add_to_suite(dev stand-in-cases)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS gpu_stages.sh)
file(STRINGS gpu_stages.sh cases REGEX "^test_[a-z_]+\\(\\)")
list(TRANSFORM cases REPLACE "\\(.*" "")
foreach(case IN LISTS cases)
  string(REGEX REPLACE "^test_" "" name ${case})
  string(REPLACE "_" " " name ${name})
  heddle_add_test("${name}" dev
    "${CMAKE_CURRENT_SOURCE_DIR}/gpu_stages.sh" $<TARGET_FILE:stand-in-cases> ${case})
endforeach()
