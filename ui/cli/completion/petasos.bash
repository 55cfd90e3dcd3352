# Completion for petasos in bash. Load it with: eval "$(petasos completions bash)"

_petasos() {
    local kind candidate program=$1
    type -P -- "$program" >/dev/null || program=petasos
    COMPREPLY=()
    {
        read -r kind
        # They come quoted. None of them may pass through compgen or eval.
        while IFS= read -r candidate; do COMPREPLY+=("$candidate"); done
    } < <(command "$program" completions bash --line="${COMP_LINE:0:COMP_POINT}" --word="$2" 2>/dev/null)
    if [[ $kind == paths ]]; then compopt -o default 2>/dev/null; fi
}

# Before 4.4, bash cannot keep the latest conversation first.
complete -o nosort -F _petasos petasos 2>/dev/null || complete -o default -F _petasos petasos
