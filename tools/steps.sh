# shellcheck shell=bash
# Runs slow steps side by side, each into its own log, and shows how they are getting on.

declare -A running_steps=()
readonly LOGS=$BUILD/logs

# start_step NAME COMMAND...
start_step() {
  local name=$1
  shift
  mkdir -p "$LOGS"
  say "$name: started, with its log in ${LOGS#"$PWD/"}/$name.log"
  # Bash would have a background job ignore Ctrl-C.
  env --default-signal=INT,QUIT "$@" </dev/null >"$LOGS/$name.log" 2>&1 &
  running_steps[$name]=$!
}

elapsed() {
  printf '%d:%02d' $((SECONDS / 60)) $((SECONDS % 60))
}

# One line with the latest that each running step has said.
progress() {
  local name line width=$((($1 - 12) / ${#running_steps[@]}))
  printf 'dev: %s' "$(elapsed)"
  for name in "${!running_steps[@]}"; do
    line=$(tail --lines 1 "$LOGS/$name.log" | tr --squeeze-repeats --complement '[:graph:]' ' ')
    printf "%-$width.${width}s" " | $name: $line"
  done
}

clear_progress() {
  [[ ! -t 2 ]] || printf '\r\033[K' >&2
}

report_step() {
  local name=$1
  clear_progress
  if wait "${running_steps[$name]}"; then
    sed -n "s/^note: /dev: $name: /p" "$LOGS/$name.log" >&2
    say "$name: done at $(elapsed)"
  else
    tail --lines 40 "$LOGS/$name.log" >&2
    say "$name: FAILED. The whole log is $LOGS/$name.log"
    return 1
  fi
}

# A failure lets the other steps finish, so that their work is in the cache next time.
finish_steps() {
  local name failed=() next_line=$((SECONDS + 30))
  while ((${#running_steps[@]} > 0)); do
    if [[ -t 2 ]]; then
      printf '\r%s' "$(progress "$(tput cols 2>/dev/tty || echo 80)")" >&2
    elif ((SECONDS >= next_line)); then
      printf '%s\n' "$(progress 160)" | tr --squeeze-repeats ' ' >&2
      next_line=$((SECONDS + 30))
    fi
    sleep 0.5
    for name in "${!running_steps[@]}"; do
      if ! kill -0 "${running_steps[$name]}" 2>/dev/null; then
        report_step "$name" || failed+=("$name")
        unset "running_steps[$name]"
      fi
    done
  done
  ((${#failed[@]} == 0)) || die "failed: ${failed[*]}. Running this again resumes where it stopped."
}
