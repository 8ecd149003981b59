# The client's source, here only for the warnings and the linter.
add_library(package-client OBJECT EXCLUDE_FROM_ALL consumer/main.cpp)
target_link_libraries(package-client PRIVATE heddle-strict)

if(NOT HEDDLE_COMPILE_TESTS)
  return()
endif()

if(fmt_DIR)
  set(fmt_option "-Dfmt_DIR=${fmt_DIR}")
else()
  FetchContent_GetProperties(fmt SOURCE_DIR fmt_source)
  set(fmt_option "-DFETCHCONTENT_SOURCE_DIR_FMT=${fmt_source}")
endif()

set(routes add_subdirectory)
if(HEDDLE_INSTALL)
  list(APPEND routes find_package)
endif()
find_package(Git QUIET)
if(GIT_FOUND)
  list(APPEND routes FetchContent)
else()
  heddle_left_out("the FetchContent tests" "git is missing")
endif()

set(languages CXX)
if(HEDDLE_HAS_NVCC)
  list(APPEND languages CUDA)
endif()

# Every client is configured and its flags are checked. These are also built and run.
set(built "find_package CXX" "find_package CUDA" "FetchContent CXX")

foreach(route IN LISTS routes)
  foreach(language IN LISTS languages)
    set(name "${route} ${language}")
    set(build OFF)
    if(name IN_LIST built)
      set(build ON)
    endif()
    heddle_add_test("${name}" package "${CMAKE_COMMAND}"
      -DROUTE=${route} -DLANGUAGE=${language} -DBUILD=${build}
      "-DHEDDLE_SOURCE=${PROJECT_SOURCE_DIR}" "-DHEDDLE_BINARY=${PROJECT_BINARY_DIR}"
      "-DGENERATOR=${CMAKE_GENERATOR}" "-DFMT_OPTION=${fmt_option}"
      "-DCXX=${CMAKE_CXX_COMPILER}" "-DNVCC=${CMAKE_CUDA_COMPILER}"
      -P "${CMAKE_CURRENT_SOURCE_DIR}/run.cmake")
  endforeach()
endforeach()
