# Adds the target heddle-nccl if nvcc is in use and NCCL is installed.
include_guard(GLOBAL)

if(HEDDLE_HAS_NVCC)
  find_path(HEDDLE_NCCL_INCLUDE_DIR nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
  find_library(HEDDLE_NCCL_LIBRARY nccl
    HINTS "${CUDAToolkit_LIBRARY_DIR}" "${CUDAToolkit_BIN_DIR}/../lib64")
  if(HEDDLE_NCCL_INCLUDE_DIR AND HEDDLE_NCCL_LIBRARY)
    add_library(heddle-nccl INTERFACE)
    target_include_directories(heddle-nccl SYSTEM INTERFACE "${HEDDLE_NCCL_INCLUDE_DIR}")
    target_link_libraries(heddle-nccl INTERFACE "${HEDDLE_NCCL_LIBRARY}")
  endif()
endif()
