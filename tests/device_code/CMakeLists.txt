# nvcc compiles bodies.cu for two architectures, and the tests read its disassembly. Nothing runs.
if(NOT HEDDLE_HAS_NVCC OR NOT HEDDLE_COMPILE_TESTS)
  return()
endif()
heddle_add_suite(device_code . cpp)
if(NOT TARGET test-device_code)
  return()
endif()

set(tools_prefix "${PROJECT_BINARY_DIR}/disassembler")
set(tools_hints "${CUDAToolkit_BIN_DIR}" "${tools_prefix}/bin")
find_program(cuobjdump cuobjdump HINTS ${tools_hints} NO_CACHE)
if(NOT cuobjdump)
  set(version ${CUDAToolkit_VERSION_MAJOR}.${CUDAToolkit_VERSION_MINOR})
  heddle_conda_install(installed "${tools_prefix}"
    cuda-cuobjdump=${version} cuda-nvdisasm=${version})
  find_program(cuobjdump cuobjdump HINTS ${tools_hints} NO_CACHE)
endif()
if(NOT cuobjdump)
  heddle_left_out("the disassembly of the kernels" "cuobjdump is missing, so its tests are skipped")
  return()
endif()

add_library(device-code OBJECT bodies.cu)
set_target_properties(device-code PROPERTIES CUDA_ARCHITECTURES "75-real;90-real")
target_compile_definitions(device-code PRIVATE HEDDLE_SEPARATE_COMPILATION)
target_link_libraries(device-code PRIVATE heddle-strict)

cmake_path(GET cuobjdump PARENT_PATH tools_dir)
set(listing "${CMAKE_CURRENT_BINARY_DIR}/bodies.sass")
add_custom_command(OUTPUT "${listing}"
  COMMAND "${CMAKE_COMMAND}" -E env "NVDISASM_PATH=${tools_dir}"
          "${cuobjdump}" -sass $<TARGET_OBJECTS:device-code> > "${listing}"
  DEPENDS device-code $<TARGET_OBJECTS:device-code> VERBATIM)
add_custom_target(device-code-listing DEPENDS "${listing}")
add_dependencies(test-device_code device-code-listing)
target_compile_definitions(test-device_code PRIVATE HEDDLE_SASS_LISTING="${listing}")
