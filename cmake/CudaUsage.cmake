# Gives `target` what a client's CUDA sources need. That depends on the client's CMake version, so
# the installed package calls this again instead of exporting the result.
function(heddle_add_cuda_usage target)
  set(flags --extended-lambda --expt-relaxed-constexpr)
  if(CMAKE_VERSION VERSION_LESS 3.25.2)
    # These versions do not know that nvcc has C++20.
    list(APPEND flags -std=c++20)
  else()
    set_property(TARGET ${target} APPEND PROPERTY INTERFACE_COMPILE_FEATURES
      $<BUILD_INTERFACE:cuda_std_20>)
  endif()
  foreach(flag IN LISTS flags)
    set_property(TARGET ${target} APPEND PROPERTY INTERFACE_COMPILE_OPTIONS
      $<BUILD_INTERFACE:$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:${flag}>>)
  endforeach()
endfunction()
