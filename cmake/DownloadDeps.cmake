# Run with `cmake -P`. Fills .deps/ whatever this system has, for use on a machine with no network.
cmake_minimum_required(VERSION 3.25)
include("${CMAKE_CURRENT_LIST_DIR}/Conda.cmake")

set(HEDDLE_DOWNLOAD ON)
foreach(name fmt catch2 peers)
  heddle_conda_install(found "${HEDDLE_DEPS_DIR}/${name}" ${heddle_packages_${name}})
  if(NOT found)
    message(FATAL_ERROR "Filling ${HEDDLE_DEPS_DIR} needs micromamba and access to conda-forge")
  endif()
endforeach()
message(STATUS "heddle: ${HEDDLE_DEPS_DIR} is complete")
