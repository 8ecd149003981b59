# Packages from conda-forge, each set in a folder of its own. They come without their
# dependencies, so a folder holds no compiler runtime and works wherever it is copied.

set(HEDDLE_FMT_VERSION 11.2.0)    # 12.2 does not compile header-only under nvcc
set(HEDDLE_CATCH2_VERSION 3.8.0)  # later builds need a newer libstdc++ than g++ 12 has

set(heddle_packages_fmt fmt=${HEDDLE_FMT_VERSION})
set(heddle_packages_catch2 catch2=${HEDDLE_CATCH2_VERSION})
set(heddle_packages_peers taskflow=4.0.0 cccl=3.2.0)

cmake_path(SET HEDDLE_DEPS_DIR NORMALIZE "${CMAKE_CURRENT_LIST_DIR}/../.deps")

# Makes sure that `prefix` holds exactly the packages that follow, and sets `found` to whether it
# does.
function(heddle_conda_install found prefix)
  set(${found} FALSE PARENT_SCOPE)
  list(JOIN ARGN " " packages)
  string(MAKE_C_IDENTIFIER "${packages}" stamp)
  set(stamp "${prefix}/${stamp}.installed")
  find_program(micromamba micromamba NO_CACHE NO_CMAKE_SYSTEM_PATH)

  if(NOT EXISTS "${stamp}" AND micromamba AND HEDDLE_DOWNLOAD)
    # Several build folders may be configuring at once.
    file(LOCK "${prefix}.lock" GUARD FUNCTION)
    if(NOT EXISTS "${stamp}")
      message(STATUS "heddle: installing ${packages} from conda-forge into ${prefix}")
      file(REMOVE_RECURSE "${prefix}")
      execute_process(
        COMMAND "${micromamba}" create --yes --quiet --no-deps --always-copy --prefix "${prefix}"
                --override-channels --channel conda-forge ${ARGN}
        RESULT_VARIABLE status)
      if(status EQUAL 0)
        file(TOUCH "${stamp}")
      else()
        message(WARNING "micromamba could not install ${packages}")
      endif()
    endif()
  endif()

  if(EXISTS "${stamp}")
    set(${found} TRUE PARENT_SCOPE)
  endif()
endfunction()
