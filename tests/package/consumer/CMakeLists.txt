cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX ${LANGUAGE})

include(CTest)  # turns BUILD_TESTING on, which must not bring heddle's tests

if(ROUTE STREQUAL "find_package")
  find_package(heddle 0.1 REQUIRED)
elseif(ROUTE STREQUAL "add_subdirectory")
  add_subdirectory("${HEDDLE_LOCATION}" heddle)
else()
  include(FetchContent)
  FetchContent_Declare(heddle GIT_REPOSITORY "${HEDDLE_LOCATION}" GIT_TAG main)
  FetchContent_MakeAvailable(heddle)
endif()

add_executable(client main.cpp)
set_source_files_properties(main.cpp PROPERTIES LANGUAGE ${LANGUAGE})
target_link_libraries(client PRIVATE heddle::heddle)
