# shellcheck shell=bash
# Runs commands within the current stage's time, and collects its notes. Notes go through files, so
# steps may run in the background.
# shellcheck disable=SC2154,SC2034 # shares its variables with run.sh

# problem VERDICT TEXT: the stage does not pass.
problem() {
  echo "$1" >>"$work/verdicts"
  echo "$1: $2" >>"$work/problems"
}

# Adds its standard input to the stage's notes, with no effect on the verdict.
remarks() { cat >>"$work/remarks"; }

# Runs a function in a subshell, where a mistake in these scripts ends only that function.
guarded() {
  ("$@"; true) || problem failed "the script stopped in $1"
}

# Kills every process of a session. A process group would not do: Ninja and MPI make their own.
kill_session() {
  local round stat fields members
  for ((round = 0; round < 10; ++round)); do
    members=()
    for stat in /proc/[0-9]*/stat; do
      { read -r fields <"$stat"; } 2>/dev/null || continue
      # After the name come the state, the parent, the group and the session.
      if [[ ${fields##*) } =~ ^[^Z]\ [0-9]+\ [0-9]+\ $1\  ]]; then members+=("${fields%% *}"); fi
    done
    ((${#members[@]})) || return 0
    kill -KILL "${members[@]}" 2>/dev/null
    sleep 0.05
  done
}

interrupted() { [[ -e $work/interrupted ]]; }

# Ends the running steps, and lets no other start.
interrupt() {
  local file
  : >"$work/interrupted"
  for file in "$work"/session.*; do
    if [[ -e $file ]]; then kill_session "${file##*.}"; fi
  done
}

has_time() { ((SECONDS < deadline)) && ! interrupted; }

# Copies a step's output to the stage's log. Of a very long one, only the two ends are kept.
log_step() {
  local end_bytes=500000
  {
    flock 1
    echo "\$ ${*:2}"
    if (($(stat -c %s "$1") > 2 * end_bytes)); then
      head -c "$end_bytes" "$1" && printf '\n[cut]\n' && tail -c "$end_bytes" "$1"
    else
      cat "$1"
    fi
    printf '[%s]\n\n' "$reason"
  } >>"$out/$stage.log"
}

# step PARTS COMMAND...
# Runs the command for at most 1/PARTS of the stage's remaining time, so that one that hangs leaves
# time for the next, and then kills all that it started. Succeeds if the command does, and sets:
#   output    the file with all that it printed
#   status    its exit status
#   outcome   "passed", "failed" or "timed out"
#   reason    the outcome in more words
step() {
  local start=$SECONDS left=$((deadline - SECONDS)) seconds session
  # A CUDA program needs a few seconds to start.
  seconds=$((left / $1 > 4 ? left / $1 : (left < 4 ? left : 4)))
  shift
  output=$(mktemp -p "$work")
  status=124 outcome="timed out" reason="not started, as no time was left"
  if ((seconds > 0)) && ! interrupted; then
    # With KILL, timeout ends itself too, so a process that is stuck in the driver is not awaited.
    setsid timeout --signal=KILL "$seconds" "$@" </dev/null >"$output" 2>&1 &
    session=$!
    : >"$work/session.$session"
    if interrupted; then kill -KILL "$session"; fi
    wait "$session" 2>/dev/null
    status=$?
    kill_session "$session"
    rm -f "$work/session.$session"
    if ((status == 0)); then
      outcome=passed reason="passed in $((SECONDS - start)) s"
    elif ((status == 137 && SECONDS - start >= seconds)); then
      reason="stopped after $seconds s"
    elif ((status > 128 && status < 160)); then
      outcome=failed reason="signal $(kill -l "$status")"
    else
      outcome=failed reason="exit status $status"
    fi
  fi
  log_step "$output" "$@"
  ((status == 0))
}

# The last line with any text that the last step printed.
last_line() { tail -c 4000 "$output" | grep -a . | tail -n 1; }

# Notes that the last step, here called NAME, did not pass.
step_problem() {
  local line
  line=$(last_line)
  problem "$outcome" "$1 ($reason)${line:+: $line}"
}
