#compdef petasos
# Completion for petasos in zsh. Save it as _petasos in a folder of $fpath, or load it after
# compinit with: eval "$(petasos completions zsh)"

_petasos() {
    local program=${(Q)words[1]}
    whence -p -- "$program" >/dev/null || program=petasos
    # zsh leaves assignments out of $words.
    local -a home=(${(M)${(z)LBUFFER}:#HERMES_HOME=*})
    local line="${home[-1]} ${(j: :)words[1,CURRENT-1]} $QIPREFIX$PREFIX"
    local -a answer=("${(@f)$(command "$program" completions zsh --line="$line" 2>/dev/null)}")
    if [[ ${answer[1]} == paths ]]; then
        compset -P '--[^=]#='
        _files
    else
        shift answer
        _describe -V petasos answer -M 'm:{[:lower:][:upper:]}={[:upper:][:lower:]}'
    fi
}

if [[ ${funcstack[1]} == _petasos ]]; then _petasos "$@"; else compdef _petasos petasos; fi
