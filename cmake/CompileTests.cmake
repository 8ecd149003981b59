# Tests that run a compiler: each header alone, code that must not compile, the code in the docs,
# and the CUDA backend against older toolkits.
set(HEDDLE_OLDER_TOOLKITS "" CACHE STRING "CUDA versions whose headers are downloaded and tested")

set(scripts "${PROJECT_SOURCE_DIR}/cmake")
set(include_dir "${PROJECT_SOURCE_DIR}/include")

set(fmt_dirs "$<TARGET_PROPERTY:fmt::fmt,INTERFACE_INCLUDE_DIRECTORIES>")
set(common_flags -std=c++20 "-I${include_dir}" "-I${HEDDLE_TESTS_DIR}" "-I${fmt_dirs}")
set(host_compiler "${CMAKE_CXX_COMPILER}" ${common_flags} -fsyntax-only)
set(warnings ${HEDDLE_WARNINGS} -Wpedantic)
if(HEDDLE_WERROR)
  list(APPEND warnings -Werror)
endif()

# The flags that make the host compiler accept the CUDA backend, given a toolkit's headers.
function(heddle_cuda_on_host_flags result)
  set(flags "-include${HEDDLE_TESTS_DIR}/sim/prelude.hpp")
  foreach(dir IN LISTS ARGN)
    list(APPEND flags "-isystem${dir}" "-isystem${dir}/cccl")
  endforeach()
  set(${result} ${flags} PARENT_SCOPE)
endfunction()
heddle_cuda_on_host_flags(cuda_on_host ${CUDAToolkit_INCLUDE_DIRS})

set(empty_source "${CMAKE_CURRENT_BINARY_DIR}/empty.cpp")
file(CONFIGURE OUTPUT "${empty_source}" CONTENT "")

file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE "${include_dir}" "${include_dir}/*.hpp")
foreach(header IN LISTS headers)
  set(command ${host_compiler} ${warnings})
  if(header MATCHES "/cuda[/.]")
    if(NOT TARGET heddle-sim)
      continue()
    endif()
    list(APPEND command ${cuda_on_host})
  endif()
  heddle_add_test(${header} headers ${command} "-include${header}" "${empty_source}")
endforeach()

foreach(version IN LISTS HEDDLE_OLDER_TOOLKITS)
  set(prefix "${PROJECT_BINARY_DIR}/toolkit-${version}")
  set(packages cuda-cudart-dev_linux-64 cuda-crt-dev_linux-64 cuda-cccl_linux-64 cuda-nvtx-dev)
  list(TRANSFORM packages APPEND "=${version}")
  heddle_conda_install(installed "${prefix}" ${packages})
  if(NOT installed)
    message(FATAL_ERROR "The CUDA ${version} headers need micromamba and access to conda-forge")
  endif()
  heddle_cuda_on_host_flags(flags "${prefix}/targets/x86_64-linux/include")
  list(TRANSFORM headers PREPEND -include OUTPUT_VARIABLE all_headers)
  heddle_add_test("all against CUDA ${version}" headers
    ${host_compiler} ${warnings} ${flags} ${all_headers} "${empty_source}")
endforeach()

# Without the quoted source lines, only a real diagnostic can match what a case expects.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  set(no_source_lines -fno-diagnostics-show-caret)
else()
  set(no_source_lines -fno-caret-diagnostics)
endif()
file(GLOB sources CONFIGURE_DEPENDS "${HEDDLE_TESTS_DIR}/compile_fail/*.cpp")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sources})
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  file(READ "${source}" text)
  set(command ${host_compiler} ${no_source_lines} -DHEDDLE_SEPARATE_COMPILATION)
  if(text MATCHES "#include <heddle/cuda")
    if(NOT TARGET heddle-sim)
      continue()
    endif()
    list(APPEND command ${cuda_on_host})
  endif()
  string(REGEX MATCHALL "if CASE == [0-9]+" cases "${text}")
  list(TRANSFORM cases REPLACE ".* " "")
  list(PREPEND cases 0)
  list(REMOVE_DUPLICATES cases)
  foreach(case IN LISTS cases)
    heddle_add_test("${name} ${case}" compile_fail "${CMAKE_COMMAND}"
      "-DSOURCE=${source}" -DCASE=${case} -P "${scripts}/RunCompileFail.cmake" -- ${command})
  endforeach()
endforeach()

heddle_add_test("cpp blocks" docs
  "${CMAKE_COMMAND}" -DLANGUAGE=cpp -P "${scripts}/RunDocs.cmake" -- ${host_compiler})
if(HEDDLE_HAS_NVCC)
  heddle_add_test("cuda blocks" docs
    "${CMAKE_COMMAND}" -DLANGUAGE=cuda -P "${scripts}/RunDocs.cmake" --
    "${CMAKE_CUDA_COMPILER}" ${common_flags} --extended-lambda --expt-relaxed-constexpr -c)
endif()
