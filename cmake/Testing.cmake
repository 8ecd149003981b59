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
    heddle_add_part(heddle-compiled-sim cpp "#include <heddle/definitions/cuda.hpp>\n")
    target_link_libraries(heddle-compiled-sim
      PUBLIC heddle-compiled heddle-sim-prelude heddle-sim PRIVATE heddle-strict)
    target_link_libraries(heddle-sim-client INTERFACE heddle-compiled-sim)
  endif()
  target_link_libraries(heddle-sim-client INTERFACE heddle-sim-prelude heddle-sim)
endif()

# heddle_add_to_suite(<suite> <target>...)
# A suite is a CTest label, and the target suite-NAME, which builds what its tests need.
function(heddle_add_to_suite suite)
  if(NOT TARGET suite-${suite})
    add_custom_target(suite-${suite})
    set_property(GLOBAL APPEND PROPERTY HEDDLE_SUITES ${suite})
  endif()
  if(ARGN)
    add_dependencies(suite-${suite} ${ARGN})
  endif()
endfunction()

# Writes suites.txt for `dev`: each suite's name, and whether it is quick or slow. A plain
# `./dev test` leaves the slow ones out: those that nvcc builds, that mostly run a compiler, or
# that mostly wait.
function(heddle_write_suite_list)
  set(slow benchmarks compile_fail conformance-gpu dev device_code docs gpu headers libraries
    linking nvcc package)
  if(HEDDLE_HAS_NVCC)
    list(APPEND slow examples)
  endif()
  get_property(suites GLOBAL PROPERTY HEDDLE_SUITES)
  list(SORT suites)
  set(text "")
  foreach(suite IN LISTS suites)
    if(suite IN_LIST slow)
      string(APPEND text "${suite} slow\n")
    else()
      string(APPEND text "${suite} quick\n")
    endif()
  endforeach()
  file(WRITE "${PROJECT_BINARY_DIR}/suites.txt" "${text}")
endfunction()

# heddle_add_test(<name> <suite> <command>...) runs the command in a scratch folder of its own.
function(heddle_add_test name suite program)
  heddle_add_to_suite(${suite})
  if(TARGET "${program}")
    heddle_add_to_suite(${suite} ${program})
  endif()
  string(MAKE_C_IDENTIFIER "${name}" folder)
  set(folder "${PROJECT_BINARY_DIR}/scratch/${folder}")
  file(MAKE_DIRECTORY "${folder}")
  add_test(NAME "${suite}: ${name}" COMMAND "${program}" ${ARGN} WORKING_DIRECTORY "${folder}")
  set_tests_properties("${suite}: ${name}" PROPERTIES
    LABELS ${suite} TIMEOUT ${HEDDLE_TEST_TIMEOUT})
endfunction()
