// The scripts know no command or option. Each passes the line to `tacho`, and shows the answer (completion.hpp).
#pragma once

#include <array>
#include <string_view>

namespace tacho {

struct CompletionScript {
  std::string_view name;  // of the shell
  std::string_view text;
};

inline constexpr std::array<CompletionScript, 3> kCompletionScripts = {{
    {"bash", R"script(# Completion of tacho for bash.
_tacho() {
  local kind word processes
  COMPREPLY=()
  {
    read -r kind
    case $kind in
      files) compopt -o default ;;
      folders) compopt -o dirnames ;;
      programs)
        compopt -o filenames
        mapfile -t COMPREPLY < <(compgen -c -- "$2")
        ;;
      processes)
        processes=(/proc/[0-9]*)
        mapfile -t COMPREPLY < <(compgen -W "${processes[*]#/proc/}" -- "$2")
        ;;
      words)
        while IFS=$'\t' read -r word _; do
          if [[ $word == "$2"* ]]; then COMPREPLY+=("$word"); fi
        done
        ;;
    esac
  } < <("${1/#\~/$HOME}" completion bash --line "${COMP_LINE:0:COMP_POINT}" 2>/dev/null)
}
complete -F _tacho tacho
)script"},
    {"zsh", R"script(#compdef tacho
_tacho() {
  local -a answer
  answer=("${(@f)$(${~words[1]} completion zsh --line "${words[1,CURRENT-1]} $PREFIX" 2>/dev/null)}")
  compset -P 1 '--*='
  case $answer[1] in
    files) _files ;;
    folders) _files -/ ;;
    programs) _command_names -e ;;
    processes) _pids ;;
    words)
      answer=("${(@)answer[2,-1]/$'\t'/:}")
      _describe tacho answer
      ;;
  esac
}
# This file is either loaded from fpath at the first completion, or sourced.
if [[ $funcstack[1] == _tacho ]]; then _tacho "$@"; else compdef _tacho tacho; fi
)script"},
    {"fish", R"script(# Completion of tacho for fish.
function __tacho_complete
    set -l program (string replace -r '^~' $HOME -- (commandline -opc)[1])
    type -q $program; or return
    set -l answer ($program completion fish --line (commandline -pc | string join ' ') 2>/dev/null)
    set -l option (string match -r -- '^--[^=]*=' (commandline -tc))
    set -l value (string replace -r -- '^--[^=]*=' '' (commandline -tc))
    switch "$answer[1]"
        case files
            __fish_complete_path "$value"
        case folders
            __fish_complete_directories "$value"
        case programs
            __fish_complete_command
        case processes
            __fish_complete_pids
        case words
            string join \n -- $answer[2..-1]
    end | string replace -r -- '^' "$option"
end
complete -c tacho -f -a '(__tacho_complete)'
)script"},
}};

}  // namespace tacho
