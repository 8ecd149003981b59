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

set(language CUDA)
if(CUDA_ENABLED STREQUAL "never")
  set(language CXX)
endif()

set(ENV{CXX} "${CXX}")
set(ENV{CUDACXX} "${NVCC}")
run("${CMAKE_COMMAND}" -S "${work}/consumer" -B "${work}/build" -G "${GENERATOR}"
  -DROUTE=${ROUTE} -DLIBRARY=${LIBRARY} -DLANGUAGE=${language} -DCUDA_ENABLED=${CUDA_ENABLED}
  -DCMAKE_CXX_FLAGS=-DCONSUMER_FLAG -DCMAKE_CUDA_FLAGS=-DCONSUMER_FLAG
  -DCMAKE_CUDA_ARCHITECTURES=86 -DCMAKE_EXPORT_COMPILE_COMMANDS=ON --no-warn-unused-cli ${options})

file(READ "${work}/build/compile_commands.json" commands)
if(commands MATCHES "-Wall|-Werror|/tests/|/examples/")
  message(FATAL_ERROR "heddle's own flags or programs reach the client:\n${commands}")
endif()

# Sets `command` to the one that compiles a file, which must match each of the patterns.
function(expect_command file)
  string(REGEX MATCH "\"command\": [^\n]*/${file}[^.][^\n]*" command "${commands}")
  foreach(pattern IN ITEMS "-std=(c|gnu)\\+\\+20" -DCONSUMER_FLAG ${ARGN})
    if(NOT command MATCHES "${pattern}")
      message(FATAL_ERROR "The command for ${file} lacks ${pattern}:\n${commands}")
    endif()
  endforeach()
  set(command "${command}" PARENT_SCOPE)
endfunction()

set(for_nvcc "")
if(language STREQUAL "CUDA")
  set(for_nvcc extended-lambda relaxed-constexpr sm_86)
endif()
expect_command(main.cpp ${for_nvcc})
if(LIBRARY STREQUAL "compiled")
  expect_command(main.cpp HEDDLE_SEPARATE_COMPILATION)
  expect_command(heddle-compiled.cpp HEDDLE_SEPARATE_COMPILATION -fPIC)
  if(language STREQUAL "CUDA")
    expect_command(heddle-compiled-cuda.cu HEDDLE_SEPARATE_COMPILATION -fPIC ${for_nvcc})
  endif()
elseif(command MATCHES HEDDLE_SEPARATE_COMPILATION)
  message(FATAL_ERROR "heddle::heddle is not header-only:\n${command}")
endif()

file(STRINGS "${work}/build/CMakeCache.txt" toolkit REGEX "^(CMAKE_CUDA_COMPILER|CUDAToolkit)")
if(language STREQUAL "CXX" AND toolkit)
  message(FATAL_ERROR "A C++ client looks for the CUDA toolkit: ${toolkit}")
endif()

if(DEPTH STREQUAL "build")
  execute_process(COMMAND "${CMAKE_COMMAND}" --build "${work}/build" --verbose --parallel 1
    OUTPUT_VARIABLE log ECHO_OUTPUT_VARIABLE COMMAND_ERROR_IS_FATAL ANY)
  if(LIBRARY STREQUAL "heddle" AND log MATCHES "heddle-compiled")
    message(FATAL_ERROR "heddle::compiled is built, though nothing links it")
  elseif(log MATCHES "-o host-client[^\n]*cudart")
    message(FATAL_ERROR "A C++ client links the CUDA runtime")
  endif()
  run("${work}/build/client")
  if(log MATCHES "-o host-client")
    run("${work}/build/host-client")
  endif()
endif()
file(REMOVE_RECURSE "${work}")
