
# Bash ends a word at `=` and after a completion, which would both break KEY=VALUE.
_xtop_with_keys() {
    local word=${COMP_LINE:0:COMP_POINT}
    word=${word##* }
    _xtop "$1" "$word" "$3"
    if [[ $word == *=* ]]; then
        # A key without choices leaves nothing, and then bash offers files.
        COMPREPLY=(${COMPREPLY[@]#*=})
    elif [[ ${COMPREPLY[*]} == *= ]]; then
        compopt -o nospace
    fi
}
complete -F _xtop_with_keys -o default xtop
