# heddle::compiled: the library, built once in the client's own build, so with the client's
# compilers and flags. The installed package includes this file too.
#
# It is two static libraries. `heddle-compiled` has all that the host compiler can build, and
# `heddle-compiled-cuda` has the CUDA backend's host code. They are apart because a target can only
# have CUDA sources in a folder that has enabled CUDA, which the client may do later or never.

# Adds a static library of one generated source, which is built only if something links it.
function(heddle_add_part target extension source)
  set(file "${CMAKE_CURRENT_BINARY_DIR}/${target}.${extension}")
  file(CONFIGURE OUTPUT "${file}" CONTENT "${source}" @ONLY)
  add_library(${target} STATIC EXCLUDE_FROM_ALL "${file}")
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
endfunction()

# Adds the CUDA part in the current folder, if CUDA is enabled here and the part is still missing.
function(heddle_add_cuda_part)
  if(TARGET heddle-compiled-cuda OR NOT CMAKE_CUDA_COMPILER_LOADED)
    return()
  endif()
  heddle_add_part(heddle-compiled-cuda cu "#include <heddle/definitions/cuda.hpp>\n")
  target_link_libraries(heddle-compiled-cuda PRIVATE heddle-compiled)
  # No device code calls into it or out of it, so it needs no device link.
  set_target_properties(heddle-compiled-cuda PROPERTIES CUDA_SEPARABLE_COMPILATION OFF)
  add_dependencies(heddle::compiled heddle-compiled-cuda)
endfunction()

function(heddle_add_compiled)
  if(NOT TARGET heddle::compiled)
    heddle_add_part(heddle-compiled cpp "#include <heddle/implementation.hpp>\n")
    target_compile_definitions(heddle-compiled PUBLIC HEDDLE_SEPARATE_COMPILATION)
    target_link_libraries(heddle-compiled PUBLIC heddle::heddle)

    # Imported, so that a client can export a target of its own that links it.
    add_library(heddle::compiled INTERFACE IMPORTED GLOBAL)
    set_target_properties(heddle::compiled PROPERTIES SYSTEM OFF)
    # The CUDA part is linked as a file. As a target it would bring the CUDA runtime to every
    # client; a client with CUDA sources has that anyway, and no other needs it.
    target_link_libraries(heddle::compiled INTERFACE
      "$<$<TARGET_EXISTS:heddle-compiled-cuda>:$<TARGET_FILE:heddle-compiled-cuda>>"
      heddle-compiled)
  endif()

  # Looks for CUDA at the end of this folder, and of each folder above it.
  set(folder "${CMAKE_CURRENT_BINARY_DIR}")
  while(folder)
    cmake_language(DEFER DIRECTORY "${folder}" CALL heddle_add_cuda_part)
    get_directory_property(folder DIRECTORY "${folder}" PARENT_DIRECTORY)
  endwhile()
endfunction()
