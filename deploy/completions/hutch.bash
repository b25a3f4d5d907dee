# shellcheck shell=bash
# The words come from the program's own help, so they are those of the installed version.
_hutch() {
  local word=${COMP_WORDS[COMP_CWORD]} before=("${COMP_WORDS[@]:1:COMP_CWORD-1}") command choices
  [[ " ${before[*]} " != *' -- '* ]] || return 0
  # Pass only the command, and its subcommand if it has any, to --help. More words could run it.
  command=("${before[@]:0:1}")
  if ((${#before[@]} > 1)) && [[ $(hutch "${command[@]}" --help 2>&1) == *' COMMAND [--help]'* ]]; then
    command+=("${before[1]}")
  fi
  choices=$(hutch "${command[@]}" --help 2>/dev/null)
  if [[ $choices == *' COMMAND [--help]'* ]]; then
    choices=$(awk '/^  / { print $1 }' <<<"$choices")
  elif [[ $word == -* ]]; then
    choices=$(awk '/^ +-/ { print $1, $2 }' <<<"$choices" | grep --only-matching -e '--[a-z-]*')
  else
    return 0
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _hutch hutch
