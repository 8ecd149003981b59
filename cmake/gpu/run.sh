#!/usr/bin/env bash
# usage: run.sh [STAGE...]
# What `./dev gpu` runs: one build, then each stage within its time limit, then one summary. See
# docs/gpu.md. There is no `set -e`, since nothing that fails may stop what follows.
set -uo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
# shellcheck source=cmake/system-packages.sh
source "$root/cmake/system-packages.sh"

stages=(conformance tests sanitizer examples benchmarks cpu-benchmarks)
# In seconds; they add up to 530. Time that a stage does not use goes to the next.
declare -A limits=([build]=170 [conformance]=65 [tests]=45 [sanitizer]=55 [examples]=35
  [benchmarks]=70 [cpu-benchmarks]=90)
# The printed summary shows this much of each stage's notes, which keeps it under 11,000 bytes.
shown_bytes=1400

usage_error() {
  say "$*"
  exit 2
}

read -ra overrides <<<"${HEDDLE_GPU_LIMITS:-}"
for override in "${overrides[@]}"; do
  [[ $override =~ ^([a-z-]+)=([1-9][0-9]*)$ && -n ${limits[${BASH_REMATCH[1]}]:-} ]] ||
    usage_error "'$override' in HEDDLE_GPU_LIMITS is not build=SECONDS or STAGE=SECONDS"
  limits[${BASH_REMATCH[1]}]=${BASH_REMATCH[2]}
done

for stage; do
  [[ $stage =~ ^($(IFS='|' && echo "${stages[*]}"))$ ]] ||
    usage_error "there is no stage '$stage'; choose from: ${stages[*]}"
done
chosen=()
for stage in "${stages[@]}"; do
  if [[ $# == 0 || " $* " == *" $stage "* ]]; then chosen+=("$stage"); fi
done

cores=$(env -u OMP_NUM_THREADS -u OMP_THREAD_LIMIT nproc)
build_dir=$(realpath -m "${HEDDLE_BUILD_DIR:-$root/build}/gpu")
out=$(realpath -m "${HEDDLE_GPU_OUT:-$root/out/gpu}")
# Programs run in `scratch`, so that `out` holds only the logs and the summary.
scratch=$build_dir/scratch/stages
mkdir -p "$out" "$scratch" || die "cannot make $out and $scratch"
work=$(mktemp -d) || exit 1
trap 'rm -rf "$work"' EXIT
cd "$scratch" || exit 1
ulimit -c 0

# shellcheck source=cmake/gpu/steps.sh
source "$root/cmake/gpu/steps.sh"
# shellcheck source=cmake/gpu/build.sh
source "$root/cmake/gpu/build.sh"
# shellcheck source=cmake/gpu/cases.sh
source "$root/cmake/gpu/cases.sh"
# shellcheck source=cmake/gpu/stages.sh
source "$root/cmake/gpu/stages.sh"

# Runs the current stage, and adds its verdict and notes to the saved summary.
run_stage() {
  local start=$SECONDS verdict
  deadline=$((deadline + limits[$stage]))
  say "$stage: at most $((deadline - SECONDS)) s; the log is $out/$stage.log"
  : >"$work/verdicts" && : >"$work/problems" && : >"$work/remarks"
  : >"$out/$stage.log"
  if interrupted; then
    problem "not run" "the run was interrupted"
  elif [[ $stage != build && $stage != cpu-benchmarks && ! -f $work/gpu ]]; then
    problem failed "there is no usable GPU: $(<"$work/no-gpu")"
  else
    guarded "stage_${stage//-/_}" &
    # A signal ends the first wait early.
    wait "$!" || wait
    if interrupted; then problem "not run" "the run was interrupted"; fi
  fi
  verdict=$(sort -u "$work/verdicts" | paste -sd, | sed 's/,/, /g')
  [[ -z $verdict ]] || failures+=("$stage")
  {
    echo "$stage: ${verdict:-passed} ($((SECONDS - start)) s)"
    sed 's/^/  /' "$work/problems" "$work/remarks"
  } >>"$out/summary.txt"
}

print_summary() {
  LC_ALL=C awk -v most="$shown_bytes" '
    function end_stage() { if (hidden) print "  and " hidden " more in summary.txt" }
    !/^  / { end_stage(); print; shown = hidden = 0; next }
    length > 300 { $0 = substr($0, 1, 300); sub(/ [^ ]*$/, " ...") }
    (shown += length + 1) > most { ++hidden; next }
    { print }
    END { end_stage() }' "$out/summary.txt"
}

trap interrupt INT TERM HUP
for stage in build "${stages[@]}"; do rm -f "$out/$stage.log"; done
: >"$out/summary.txt"
echo "the probe did not run" >"$work/no-gpu"
failures=()
deadline=0
SECONDS=0
for stage in build "${chosen[@]}"; do run_stage; done

if ((${#failures[@]} == 0)); then
  echo "All passed in $SECONDS s. The logs are in $out."
else
  echo "Did not pass: ${failures[*]}. It took $SECONDS s. The logs are in $out."
fi >>"$out/summary.txt"
echo
print_summary
((${#failures[@]} == 0))
