# cmake -DSOURCE=<file> -DCASE=<n> -P RunCompileFail.cmake -- <compiler and flags>
# Case 0 must compile. Any other must fail with the message that its `// expect:` line describes.
cmake_minimum_required(VERSION 3.25)
include("${CMAKE_CURRENT_LIST_DIR}/ScriptCommand.cmake")
heddle_script_command(compiler)

set(ENV{LC_ALL} C)
execute_process(COMMAND ${compiler} -DCASE=${CASE} "${SOURCE}"
  RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE output)
message("${output}")

if(CASE EQUAL 0)
  if(NOT status EQUAL 0)
    message(FATAL_ERROR "Case 0 must compile")
  endif()
  return()
endif()

file(READ "${SOURCE}" text)
string(REGEX MATCH "if CASE == ${CASE}[^0-9].*" block "${text}")
string(REGEX REPLACE "\n#(el)?if CASE == .*" "" block "${block}")
if(NOT block MATCHES "// expect: ([^\n]+)")
  message(FATAL_ERROR "Case ${CASE} has no `// expect:` line")
endif()
set(expected "${CMAKE_MATCH_1}")

if(status EQUAL 0)
  message(FATAL_ERROR "Case ${CASE} compiles, and must not")
elseif(NOT output MATCHES "${expected}")
  message(FATAL_ERROR "The compiler's output does not match: ${expected}")
endif()
