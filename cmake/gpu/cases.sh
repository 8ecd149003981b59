# shellcheck shell=bash
# Runs the test cases of a Catch2 program, so that one which crashes, hangs or spoils the CUDA
# context does not stop the others.
# shellcheck disable=SC2154 # shares its variables with run.sh and steps.sh

# Prints "RESULT<tab>NAME<tab>WHY" for each case that a Catch2 XML report has begun. The result is
# passed, skipped or other, and WHY is a skipped case's message. The report may be cut short.
read_report() {
  awk '
    function plain(text) {
      gsub(/&lt;/, "<", text); gsub(/&gt;/, ">", text); gsub(/&quot;/, "\"", text)
      gsub(/&amp;/, "\\&", text); sub(/^ +/, "", text)
      return text
    }
    function end_case() { if (name != "") print result "\t" name "\t" why }
    /^ *<TestCase name="/ {
      end_case(); split($0, parts, "\""); name = plain(parts[2]); result = "other"; why = ""
    }
    /^ *<Skip / { getline; why = plain($0) }
    /^ *<OverallResult success="true"/ { result = /skips="0"/ ? "passed" : "skipped" }
    END { end_case() }' "$1"
}

# A Catch2 test specification for exactly the names on standard input.
specification() { sed 's/[][\\,"*~]/\\&/g' | paste -sd,; }

# run_process PARTS NAMES COMMAND...: runs the cases in the file NAMES, and sets `results` to the
# file of what read_report makes of them.
run_process() {
  results=$(mktemp -p "$work")
  : >"$results.xml"
  step "$1" "${@:3}" --order decl --durations yes --reporter console \
    --reporter "xml::out=$results.xml" "$(specification <"$2")"
  read_report "$results.xml" >"$results"
}

# Runs a case that did not pass among others in a process of its own, and adds it to `finished`.
judge_alone() {
  local name=$1 among_others=$outcome
  if has_time; then
    echo "$name" >"$pending.one"
    run_process 2 "$pending.one" "${@:2}"
  fi
  if ((status != 0 && status != 4)) || ! grep -qE '^(passed|skipped)' "$results"; then
    problem "${outcome/passed/failed}" "$label: $name ($reason)"
  elif [[ $among_others != "timed out" ]]; then
    problem failed "$label: $name (only after other cases; it passes alone)"
  else
    cat "$results" >>"$finished"
    return
  fi
  printf 'other\t%s\t\n' "$name" >>"$finished"
}

summarise_cases() {
  local passed skipped other
  passed=$(grep -c ^passed "$finished")
  skipped=$(grep -c ^skipped "$finished")
  other=$(grep -c ^other "$finished")
  if ((skipped > 0 && passed + other == 0)); then
    problem skipped "$label: every case skipped"
  elif grep -q $'\tthere is no GPU$' "$finished"; then
    problem skipped "$label: some cases found no GPU, though the probe did"
  fi
  {
    echo "$label: $passed passed, $other did not, $skipped skipped"
    awk -F '\t' '$1 == "skipped" { names[$3] = names[$3] "; " $2 }
      END { for (why in names) print "  skipped, as " why ": " substr(names[why], 3) }' "$finished"
  } | remarks
}

# run_cases LABEL PROGRAM FILTER [LAUNCHER...]
# Starting CUDA takes about a second, so the cases share a process until one does not pass. That
# one runs again alone, and a new process takes the rest.
run_cases() {
  local label=$1 command=("${@:4}" "$build_dir/bin/$2") pending finished culprit
  require_built "$2" || return
  pending=$(mktemp -p "$work")
  finished=$(mktemp -p "$work")
  if ! step 2 "$build_dir/bin/$2" --list-tests --verbosity quiet --out "$pending" ${3:+"$3"}; then
    step_problem "$label: listing the cases"
    return
  fi
  [[ -s $pending ]] || problem failed "$label: there is no case${3:+ that matches $3}"

  while [[ -s $pending ]]; do
    if ! has_time; then
      problem "timed out" "$label: $(wc -l <"$pending") cases did not run"
      break
    fi
    run_process 3 "$pending" "${command[@]}" --abort
    if [[ ! -s $results ]]; then
      problem "${outcome/passed/failed}" "$label: no case started ($reason): $(last_line)"
      break
    fi
    grep -v ^other "$results" >>"$finished"
    culprit=$(awk -F '\t' '$1 == "other" { print $2; exit }' "$results")
    if [[ -n $culprit ]]; then
      judge_alone "$culprit" "${command[@]}"
    elif ((status != 0 && status != 4)); then # Catch2 gives 4 if every case skipped
      step_problem "$label: outside the cases"
    fi
    grep -vFx -f <(cut -f 2 "$finished") "$pending" >"$pending.next"
    if cmp -s "$pending" "$pending.next"; then
      problem failed "$label: cannot select the case $(head -n 1 "$pending")"
      break
    fi
    mv "$pending.next" "$pending"
  done
  summarise_cases
}
