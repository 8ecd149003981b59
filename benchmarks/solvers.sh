#!/usr/bin/env bash
# usage: solvers.sh CG FLUID
# Times the two example programs as a graph and in serial mode. Each checks its own result.
set -euo pipefail
shopt -s inherit_errexit
export LC_ALL=C

cg=$(realpath "$1")
fluid=$(realpath "$2")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# Prints the milliseconds that a program reports: for cg those of its last solve, which needs no
# instantiation, and for fluid those of a step.
milliseconds() {
  "$@" >output
  awk '/ in one launch, / { time = $(NF - 1) * ($NF == "s" ? 1000 : 1) }
       / ms a step$/ { time = $1 }
       END { if (time == "") exit 1; print time }' output
}

# Prints the median of three numbers, and half their interquartile range as a percentage of it.
summarise() {
  printf '%s\n' "$@" | sort -g | xargs | awk '{ print $2, ($2 > 0 ? 25 * ($3 - $1) / $2 : 0) }'
}

row() {
  local label=$1 graph=() serial=() backend
  shift
  for _ in 1 2 3; do
    graph+=("$(milliseconds "$@")")
    serial+=("$(milliseconds "$@" --serial)")
  done
  backend=$(sed -n 's/^backend: \([a-z]*\).*/\1/p' output)
  echo "$(summarise "${graph[@]}") $(summarise "${serial[@]}")" |
    awk -v start="| $label | $backend" '{
      ratio = $1 > 0 ? sprintf("%.2f×", $3 / $1) : "-"
      printf "%s | %g ms ±%.0f%% | %g ms ±%.0f%% | %s |\n", start, $1, $2, $3, $4, ratio }'
}

cat <<'END'
### The solvers, as a graph and in serial mode

Times as the examples report them. There is no target.

| program | backend | graph | serial | serial / graph |
|---|---|---|---|---|
END
row "cg, a solve" "$cg"
row "fluid, a step" "$fluid"
