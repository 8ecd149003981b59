# Real CUDA libraries through heddle::capture. The tests of a library that is absent are skipped.
if(NOT HEDDLE_HAS_NVCC)
  return()
endif()

# CMake leaves the folders that nvcc searches by itself out of the run-time path.
list(APPEND CMAKE_BUILD_RPATH "${CUDAToolkit_LIBRARY_DIR}")
include("${PROJECT_SOURCE_DIR}/cmake/Nccl.cmake")

heddle_add_suite(libraries "${CMAKE_CURRENT_SOURCE_DIR}" cu
  $<TARGET_NAME_IF_EXISTS:CUDA::cublas> $<TARGET_NAME_IF_EXISTS:heddle-nccl>)
if(TARGET test-libraries)
  target_compile_definitions(test-libraries PRIVATE
    HEDDLE_TEST_HAS_CUBLAS=$<TARGET_EXISTS:CUDA::cublas>
    HEDDLE_TEST_HAS_NCCL=$<TARGET_EXISTS:heddle-nccl>)
endif()
