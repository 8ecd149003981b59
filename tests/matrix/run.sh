#!/usr/bin/env bash
# `./dev matrix [ENTRY...]`: builds and runs this folder's project under each toolchain, and prints
# a table. Succeeds only if every entry was installed, built without a warning, and passed.
set -uo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
work=$(realpath -m "${HEDDLE_BUILD_DIR:-$root/build}/matrix")
jobs=${HEDDLE_JOBS:-$(nproc)}
# shellcheck source=cmake/system-packages.sh
source "$root/cmake/system-packages.sh"

all_entries=(nvcc-12.4 nvcc-newest rdc per-thread gcc-newest libc++ aarch64 mingw)

# conda_install NAME PACKAGE... sets `prefix` to a folder that has the packages.
conda_install() {
  prefix=$work/toolchains/$1
  [[ $(cat "$prefix/installed" 2>/dev/null) != "${*:2}" ]] || return 0
  say "installing from conda-forge: ${*:2}"
  rm -rf "$prefix"
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
    "${@:2}" && echo "${*:2}" >"$prefix/installed"
}

# use_nvcc PATH [OPTION...]. g++ 12 is a host compiler that every supported nvcc accepts.
use_nvcc() {
  [[ -x $1 ]] || { say "nvcc is not installed" && return 1; }
  install_packages g++-12 || return
  options=(-DMATRIX_CUDA=ON "-DCMAKE_CUDA_COMPILER=$1" -DCMAKE_CUDA_ARCHITECTURES=75
    -DCMAKE_CXX_COMPILER=g++-12 -DCMAKE_CUDA_HOST_COMPILER=g++-12 "${@:2}")
}

# use_conda_nvcc NAME [VERSION]. CMake must not find the libraries of the system's toolkit.
use_conda_nvcc() {
  conda_install "$1" "cuda-nvcc-impl${2:+=$2}" cuda-cudart-static &&
    use_nvcc "$prefix/bin/nvcc" "-DCUDAToolkit_ROOT=$prefix/targets/x86_64-linux" \
      -DHEDDLE_NCCL_LIBRARY=OFF -DCUDA_cublas_LIBRARY=OFF -DCUDA_cusolver_LIBRARY=OFF
}

# use_cross_compiler SYSTEM PROCESSOR COMPILER EMULATOR
use_cross_compiler() {
  options=("-DCMAKE_SYSTEM_NAME=$1" "-DCMAKE_SYSTEM_PROCESSOR=$2" "-DCMAKE_CXX_COMPILER=$3"
    "-DCMAKE_CROSSCOMPILING_EMULATOR=$4" -DMATRIX_FMT_HEADER_ONLY=ON
    -DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON)
}

# Installs an entry's toolchain, and sets `options` to what CMake needs to use it.
set_up() {
  local nvcc
  nvcc=$(command -v "${CUDACXX:-nvcc}")
  case $1 in
    nvcc-12.4) use_conda_nvcc "$1" 12.4 ;;
    nvcc-newest) use_conda_nvcc "$1" ;;
    rdc) use_nvcc "$nvcc" -DCMAKE_CUDA_SEPARABLE_COMPILATION=ON ;;
    per-thread) use_nvcc "$nvcc" -DCMAKE_CUDA_FLAGS=--default-stream=per-thread ;;
    gcc-newest)
      conda_install "$1" gxx_impl_linux-64 || return
      options=("-DCMAKE_CXX_COMPILER=$prefix/bin/x86_64-conda-linux-gnu-g++"
        -DCMAKE_CXX_STANDARD=23 "-DCMAKE_BUILD_RPATH=$prefix/lib")
      ;;
    libc++)
      # Debian's libc++ 19 would displace any other version on the system.
      install_packages clang-19 && conda_install "$1" libcxx-devel=20 || return
      options=(-DCMAKE_CXX_COMPILER=clang++-19 -DMATRIX_FMT_HEADER_ONLY=ON
        "-DCMAKE_CXX_FLAGS=-nostdinc++ -isystem $prefix/include/c++/v1"
        "-DCMAKE_EXE_LINKER_FLAGS=-stdlib=libc++ -L$prefix/lib -Wl,-rpath,$prefix/lib")
      ;;
    aarch64)
      install_packages g++-aarch64-linux-gnu qemu-user || return
      use_cross_compiler Linux aarch64 aarch64-linux-gnu-g++ \
        "qemu-aarch64;-L;/usr/aarch64-linux-gnu"
      ;;
    mingw)
      install_packages g++-mingw-w64-x86-64-posix wine wine64 || return
      use_cross_compiler Windows AMD64 x86_64-w64-mingw32-g++-posix wine
      # Without optimisation, a file has more sections than the plain object format can hold.
      options+=("-DCMAKE_CXX_FLAGS=-Wa,-mbig-obj" -DCMAKE_EXE_LINKER_FLAGS=-static)
      # Wine keeps its files here, and does not offer to download Mono and Gecko.
      export WINEPREFIX=$work/toolchains/wine WINEDEBUG=-all WINEDLLOVERRIDES='mscoree=;mshtml='
      mkdir -p "$WINEPREFIX" && timeout 300 wineboot --init
      ;;
  esac
}

# Prints an entry's result. Each starts from an empty folder, since a warning that is no error shows
# only when its file is built.
run_entry() {
  local folder=$work/$1 log=$work/$1.log options extra
  read -ra extra <<<"${HEDDLE_CMAKE_ARGS:-}"
  if command -v ccache >/dev/null; then
    export CMAKE_CXX_COMPILER_LAUNCHER=ccache CMAKE_CUDA_COMPILER_LAUNCHER=ccache
  fi
  rm -rf "$folder"
  : >"$log"
  if ! set_up "$1" >&2; then
    echo "NOT RUN: not installed"
  elif ! cmake -S "$root/tests/matrix" -B "$folder" -G Ninja --no-warn-unused-cli \
    "${options[@]}" "${extra[@]}" >>"$log" 2>&1; then
    echo "FAILED to configure"
  elif ! ninja -C "$folder" -j "$jobs" -k 0 >>"$log" 2>&1; then
    echo "FAILED to build"
  elif grep -qiE '\bwarning *(#[0-9A-Z-]+)? *:' "$log"; then
    echo "FAILED: warnings"
  elif ! ctest --test-dir "$folder" --parallel "$jobs" --timeout 300 --verbose --no-tests=error \
    >>"$log" 2>&1; then
    echo "FAILED to run"
  else
    echo passed
  fi
}

row() { printf '%-12s %-23s %-26s %-9s %-8s %s\n' "$@"; }

# describe ENTRY RESULT SECONDS prints its row.
describe() {
  local log=$work/$1.log versions backend programs
  versions=$(cat "$work/$1/versions.txt" 2>/dev/null)
  backend=$(grep -aoP -m 1 'backend: \K[a-z]+' "$log")
  programs=$(grep -acE 'Test +#[0-9]+: .* Passed' "$log")
  row "$1" "$2" "${versions:--}" "$programs" "${backend:--}" "$3"
}

entries=("${@:-${all_entries[@]}}")
for entry in "${entries[@]}"; do
  [[ " ${all_entries[*]} " == *" $entry "* ]] ||
    die "there is no entry '$entry'; choose from: ${all_entries[*]}"
done
need cmake ninja-build
want "the example halo" openmpi-bin libopenmpi-dev
mkdir -p "$work"

status=0
rows=()
for entry in "${entries[@]}"; do
  say "$entry: the log is $work/$entry.log"
  start=$SECONDS
  result=$(run_entry "$entry")
  [[ $result == passed ]] || status=1
  rows+=("$(describe "$entry" "$result" $((SECONDS - start)))")
done

row entry result compilers programs backend seconds
printf '%s\n' "${rows[@]}"
for entry in "${entries[@]}"; do
  # The entries without nvcc leave out CUDA on purpose.
  sed -nE "/everything that needs CUDA/d; s/^-- heddle: (left out [^;]*).*/$entry \1/p" \
    "$work/$entry.log"
done
exit "$status"
