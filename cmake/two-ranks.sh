#!/usr/bin/env bash
# Starts a program as two MPI ranks on this machine, over shared memory and loopback only.
set -euo pipefail

export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_oob_tcp_if_include=lo
export PRTE_MCA_oob_tcp_if_include=lo
export HWLOC_COMPONENTS=-gl,-opencl # do not probe displays and OpenCL drivers

# Containers often have no ssh, and forbid one process to read another's memory.
export OMPI_MCA_plm_rsh_agent=false OMPI_MCA_btl_vader_single_copy_mechanism=none

# Two slots whatever the number of cores, and no binding, since each rank has threads.
exec mpiexec --host localhost:2 --bind-to none -n 2 "$@"
