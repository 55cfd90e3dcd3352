# Completion for petasos in fish. Load it with: petasos completions fish | source

function __petasos_complete
    set -l program (commandline --current-process --tokenize)[1]
    command --query -- "$program"; or set program petasos
    set -l line (commandline --current-process --cut-at-cursor | string collect)
    set -l answer (command $program completions fish --line="$line" 2>/dev/null)
    if test "$answer[1]" = paths
        # An unknown command gets the shell's own completion of paths.
        complete --do-complete "__petasos_paths "(commandline --current-token --cut-at-cursor)
    else
        string join \n -- $answer[2..]
    end
end

complete --command petasos --erase
complete --command petasos --no-files --keep-order --arguments '(__petasos_complete)'
