# LANGUAGE compiles the client, which links heddle::LIBRARY. CUDA_ENABLED says when the project
# enables CUDA: `never`, or `before` or `after` it gets heddle.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)
if(CUDA_ENABLED STREQUAL "before")
  enable_language(CUDA)
endif()

include(CTest)  # turns BUILD_TESTING on, which must not bring heddle's tests

if(ROUTE STREQUAL "find_package")
  add_subdirectory(dependency)
  find_package(heddle 0.1 REQUIRED)
elseif(ROUTE STREQUAL "add_subdirectory")
  add_subdirectory("${HEDDLE_LOCATION}" heddle)
else()
  include(FetchContent)
  FetchContent_Declare(heddle GIT_REPOSITORY "${HEDDLE_LOCATION}" GIT_TAG main)
  FetchContent_MakeAvailable(heddle)
endif()

if(CUDA_ENABLED STREQUAL "after")
  enable_language(CUDA)
endif()

add_executable(client main.cpp)
set_source_files_properties(main.cpp PROPERTIES LANGUAGE ${LANGUAGE})
target_link_libraries(client PRIVATE heddle::${LIBRARY})

# A C++ client beside the CUDA one.
if(LIBRARY STREQUAL "compiled" AND CUDA_ENABLED MATCHES "before|after")
  configure_file(main.cpp host.cpp COPYONLY)
  add_executable(host-client host.cpp)
  target_link_libraries(host-client PRIVATE heddle::compiled)
endif()
