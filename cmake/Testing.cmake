# What the tests of all folders share: Catch2 and the simulated CUDA runtime.
option(HEDDLE_SIMULATE_EXAMPLES "Also test the examples on the simulated runtime" ON)
set(HEDDLE_TEST_TIMEOUT 300 CACHE STRING "The seconds that one test may take")

set(HEDDLE_TESTS_DIR "${PROJECT_SOURCE_DIR}/tests")

heddle_require_catch2()

# heddle-sim replaces libcudart. heddle-sim-client also makes the host compiler stand in for nvcc.
file(GLOB sim_sources CONFIGURE_DEPENDS "${HEDDLE_TESTS_DIR}/sim/*.cpp")
if(HEDDLE_HAS_TOOLKIT AND sim_sources)
  add_library(heddle-sim STATIC EXCLUDE_FROM_ALL)
  heddle_sources(heddle-sim cpp ${sim_sources})
  target_include_directories(heddle-sim PUBLIC "${HEDDLE_TESTS_DIR}")
  target_link_libraries(heddle-sim PUBLIC heddle-toolkit-headers PRIVATE heddle-strict)

  add_library(heddle-sim-prelude INTERFACE)
  target_compile_options(heddle-sim-prelude INTERFACE "-include${HEDDLE_TESTS_DIR}/sim/prelude.hpp")
  # The simulator has the handlers of this check. A sanitizer's runtime would replace them.
  if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize=")
    target_compile_options(heddle-sim-prelude INTERFACE -fsanitize=alignment)
    target_compile_definitions(heddle-sim-prelude INTERFACE SIM_CHECKS_ALIGNMENT)
  endif()

  add_library(heddle-sim-client INTERFACE)
  if(HEDDLE_SEPARATE)
    heddle_add_library(heddle-compiled-sim cpp cuda/host/definitions.hpp)
    target_link_libraries(heddle-compiled-sim PUBLIC heddle-compiled heddle-sim-prelude heddle-sim)
    target_link_libraries(heddle-sim-client INTERFACE heddle-compiled-sim)
  endif()
  target_link_libraries(heddle-sim-client INTERFACE heddle-sim-prelude heddle-sim)
endif()

# heddle_add_test(<name> <label> <command>...) runs the command in a scratch folder of its own.
function(heddle_add_test name label)
  string(MAKE_C_IDENTIFIER "${name}" folder)
  set(folder "${PROJECT_BINARY_DIR}/scratch/${folder}")
  file(MAKE_DIRECTORY "${folder}")
  add_test(NAME "${label}: ${name}" COMMAND ${ARGN} WORKING_DIRECTORY "${folder}")
  set_tests_properties("${label}: ${name}" PROPERTIES
    LABELS ${label} TIMEOUT ${HEDDLE_TEST_TIMEOUT})
endfunction()
