# A dependency comes from the system if that is recent enough, else from conda-forge, else from its
# git repository.
include(FetchContent)
include("${CMAKE_CURRENT_LIST_DIR}/Conda.cmake")

# A subproject uses a .deps/ that is there, but does not create one among the parent's sources.
if(NOT PROJECT_IS_TOP_LEVEL AND NOT EXISTS "${HEDDLE_DEPS_DIR}")
  set(HEDDLE_DEPS_DIR "${PROJECT_BINARY_DIR}/deps")
endif()

function(heddle_left_out what why)
  message(STATUS "heddle: left out ${what}: ${why}")
endfunction()

function(heddle_require package minimum repository tag)
  string(TOLOWER ${package} name)
  find_package(${package} ${minimum} CONFIG QUIET)
  if(NOT ${package}_FOUND)
    set(prefix "${HEDDLE_DEPS_DIR}/${name}")
    heddle_conda_install(installed "${prefix}" ${heddle_packages_${name}})
    if(installed)
      find_package(${package} ${minimum} CONFIG REQUIRED PATHS "${prefix}" NO_DEFAULT_PATH)
    endif()
  endif()

  if(${package}_FOUND)
    message(STATUS "heddle: using ${package} ${${package}_VERSION} from ${${package}_DIR}")
  elseif(HEDDLE_DOWNLOAD)
    message(STATUS "heddle: fetching ${package} ${tag} from ${repository}")
    set(CMAKE_EXPORT_COMPILE_COMMANDS OFF)  # keeps its sources from the linter
    FetchContent_Declare(${package}
      GIT_REPOSITORY ${repository} GIT_TAG ${tag} GIT_SHALLOW ON SYSTEM)
    FetchContent_MakeAvailable(${package})
  else()
    message(FATAL_ERROR "heddle needs ${package} ${minimum} or later, and HEDDLE_DOWNLOAD is off")
  endif()
endfunction()

function(heddle_require_fmt)
  if(NOT TARGET fmt::fmt)
    set(FMT_INSTALL ${HEDDLE_INSTALL})
    heddle_require(fmt 10 https://github.com/fmtlib/fmt.git ${HEDDLE_FMT_VERSION})
  endif()
endfunction()

function(heddle_require_catch2)
  # Before 3.7.1, the exit code of a skipped test is also that of four failed assertions.
  heddle_require(Catch2 3.7.1 https://github.com/catchorg/Catch2.git v${HEDDLE_CATCH2_VERSION})
  if(Catch2_DIR)
    include("${Catch2_DIR}/Catch.cmake")
  else()
    FetchContent_GetProperties(Catch2 SOURCE_DIR source)
    include("${source}/extras/Catch.cmake")
  endif()
endfunction()

# Sets HEDDLE_PEERS_DIR to a prefix that holds include/taskflow and include/cccl, if it can be had.
function(heddle_provide_peers)
  heddle_conda_install(installed "${HEDDLE_DEPS_DIR}/peers" ${heddle_packages_peers})
  if(installed)
    set(HEDDLE_PEERS_DIR "${HEDDLE_DEPS_DIR}/peers" PARENT_SCOPE)
  else()
    heddle_left_out("Taskflow and CUDASTF" "they are not in .deps/ and cannot be downloaded")
  endif()
endfunction()
