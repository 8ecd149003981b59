#!/usr/bin/env bash
# usage: run.sh PROGRAM...
# Runs each benchmark program with the options in HEDDLE_BENCH_ARGS, and with those of the sections
# named there that it has.
set -euo pipefail

read -ra words <<<"${HEDDLE_BENCH_ARGS:-}"
options=()
sections=()
for ((at = 0; at < ${#words[@]}; ++at)); do
  case ${words[at]} in
    --help) exec "$1" --help ;;
    --rows | --samples | --threads) options+=("${words[@]:at++:2}") ;;
    -*) options+=("${words[at]}") ;;
    *) sections+=("${words[at]}") ;;
  esac
done

known=$(for program; do "$program" --list; done)
for section in "${sections[@]}"; do
  if ! grep -qFx -- "$section" <<<"$known"; then
    echo "heddle: there is no section '$section'; choose from: $(sort -u <<<"$known" | xargs)" >&2
    exit 2
  fi
done

status=0
for program; do
  own=$("$program" --list)
  chosen=()
  for section in "${sections[@]}"; do
    if grep -qFx -- "$section" <<<"$own"; then chosen+=("$section"); fi
  done
  if ((${#sections[@]} == 0 || ${#chosen[@]} != 0)); then
    "$program" "${options[@]}" "${chosen[@]}" || status=$?
  fi
done
exit "$status"
