# Completes tfeventd and tfeventctl. Commands and flags come from the program's --help.
# shellcheck shell=bash

_tfeventd() {
  local current=$2 previous=$3 commands word command=() choices=
  commands=$("$1" --help 2>/dev/null | sed -nE '1,/^Subcommands:/d; s/^  ([a-z]+) .*/\1/p')
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    if [[ $word ]] && grep -qxF -e "$word" <<<"$commands"; then
      command=("$word")
      break
    fi
  done

  if [[ $previous == = ]]; then
    previous=${COMP_WORDS[COMP_CWORD - 2]}
  fi
  if [[ $previous == --format ]]; then
    choices="csv jsonl table"
  elif [[ $previous == --what ]]; then
    choices="scalars runs text histograms images audio"
  elif [[ $previous == --decimal ]]; then
    choices="point comma"
  elif [[ $current == -* ]]; then
    choices=$("$1" "${command[@]}" --help 2>/dev/null | grep -oE -e '--[a-z-]+' | sort -u)
  elif [[ ${#command[@]} == 0 && $previous != -* ]]; then
    choices=$commands
  fi
  # With no choices, bash offers files.
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$current")
}

complete -o default -F _tfeventd tfeventd tfeventctl
