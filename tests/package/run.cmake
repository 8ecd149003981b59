# Uses heddle from a project in a temporary folder, which is kept if the test fails.
cmake_minimum_required(VERSION 3.25)

function(run)
  execute_process(COMMAND ${ARGN} COMMAND_ECHO STDOUT COMMAND_ERROR_IS_FATAL ANY)
endfunction()

execute_process(COMMAND mktemp -d
  OUTPUT_VARIABLE work OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
file(COPY "${CMAKE_CURRENT_LIST_DIR}/consumer" DESTINATION "${work}")

if(ROUTE STREQUAL "find_package")
  run("${CMAKE_COMMAND}" --install "${HEDDLE_BINARY}" --prefix "${work}/installed")
  file(RENAME "${work}/installed" "${work}/moved")
  set(options "-DCMAKE_PREFIX_PATH=${work}/moved")
elseif(ROUTE STREQUAL "add_subdirectory")
  set(options "-DHEDDLE_LOCATION=${HEDDLE_SOURCE}" "${FMT_OPTION}")
else()
  # A repository of the working tree, so that uncommitted changes are tested too.
  foreach(entry CMakeLists.txt LICENSE cmake include)
    file(COPY "${HEDDLE_SOURCE}/${entry}" DESTINATION "${work}/repository")
  endforeach()
  set(git git -C "${work}/repository" -c user.name=test -c user.email=test@example.invalid
    -c commit.gpgsign=false)
  run(${git} init --quiet --initial-branch main)
  run(${git} add .)
  run(${git} commit --quiet --message "Add heddle")
  set(options "-DHEDDLE_LOCATION=file://${work}/repository" "${FMT_OPTION}")
endif()

set(ENV{CXX} "${CXX}")
set(ENV{CUDACXX} "${NVCC}")
run("${CMAKE_COMMAND}" -S "${work}/consumer" -B "${work}/build" -G "${GENERATOR}"
  -DROUTE=${ROUTE} -DLANGUAGE=${LANGUAGE} -DCMAKE_EXPORT_COMPILE_COMMANDS=ON ${options})

file(READ "${work}/build/compile_commands.json" commands)
if(NOT commands MATCHES "-std=(c|gnu)\\+\\+20")
  message(FATAL_ERROR "The client is not compiled as C++20:\n${commands}")
elseif(commands MATCHES "-Wall|-Werror|/tests/|/examples/")
  message(FATAL_ERROR "heddle's own flags or programs reach the client:\n${commands}")
elseif(LANGUAGE STREQUAL "CUDA" AND NOT commands MATCHES "extended-lambda.*relaxed-constexpr")
  message(FATAL_ERROR "The client lacks the flags for nvcc:\n${commands}")
endif()

file(STRINGS "${work}/build/CMakeCache.txt" toolkit REGEX "^(CMAKE_CUDA_COMPILER|CUDAToolkit)")
if(LANGUAGE STREQUAL "CXX" AND toolkit)
  message(FATAL_ERROR "A C++ client looks for the CUDA toolkit: ${toolkit}")
endif()

if(BUILD)
  run("${CMAKE_COMMAND}" --build "${work}/build")
  run("${work}/build/client")
endif()
file(REMOVE_RECURSE "${work}")
