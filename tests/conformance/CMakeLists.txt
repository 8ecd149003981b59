# One set of rules, built against the simulator and against the real runtime. Anonymous namespaces
# stay outside `conformance`: with one inside and one outside, nvcc's launch stubs do not compile.
if(NOT TARGET heddle-sim OR HEDDLE_TEST_TAG)
  return()
endif()

file(GLOB rule_sources CONFIGURE_DEPENDS *.cpp rules/*.cpp)

add_library(conformance-runner STATIC EXCLUDE_FROM_ALL)
heddle_sources(conformance-runner cpp runner/processes.cpp runner/report.cpp)
target_link_libraries(conformance-runner PUBLIC heddle-strict)

add_executable(test-conformance-runner)
heddle_sources(test-conformance-runner cpp runner/tests.cpp)
target_link_libraries(test-conformance-runner PRIVATE conformance-runner heddle-test-support)
heddle_discover_tests(test-conformance-runner conformance)

add_executable(test-conformance)
heddle_sources(test-conformance cpp ${rule_sources})
target_link_libraries(test-conformance PRIVATE conformance-runner heddle-sim-prelude heddle-sim)
add_dependencies(test-conformance test-conformance-runner)
heddle_add_test("the simulator gives each rule's outcome" conformance test-conformance)

if(HEDDLE_HAS_NVCC)
  add_executable(test-conformance-gpu)
  heddle_sources(test-conformance-gpu cu ${rule_sources})
  target_link_libraries(test-conformance-gpu PRIVATE conformance-runner)
  if(TARGET CUDA::cublas AND TARGET CUDA::cusolver)
    target_link_libraries(test-conformance-gpu PRIVATE CUDA::cublas CUDA::cusolver)
    target_compile_definitions(test-conformance-gpu PRIVATE CONFORMANCE_HAS_LIBRARIES)
  endif()
  set(name "the GPU gives each outcome that heddle relies on")
  heddle_add_test("${name}" conformance-gpu test-conformance-gpu)
  set_tests_properties("conformance-gpu: ${name}" PROPERTIES SKIP_RETURN_CODE 4 RUN_SERIAL ON)
endif()
