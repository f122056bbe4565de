# shellcheck shell=bash
# bash completion for syncprof. Commands, flags and lists of values are read from --help, so they
# are always those of the syncprof that would run.

# Fills the caller's `placeholders` and `descriptions`, by flag, from a text of --help.
_syncprof_read_flags() {
    local line term flag placeholder flags=() terms
    while IFS= read -r line; do
        if [[ $line == '  -'* ]]; then
            line=${line#  }
            IFS=, read -ra terms <<<"${line%%  *}"
            flags=()
            for term in "${terms[@]}"; do
                read -r flag placeholder <<<"$term"
                # In "-o, --output FILE" the one placeholder is for both.
                [[ $flag == -? ]] && read -r _ placeholder <<<"${terms[-1]}"
                flags+=("$flag")
                placeholders[$flag]=$placeholder
            done
            line=${line#"${line%%  *}"}
        elif [[ $line != '   '* ]]; then
            flags=()
        fi
        for flag in "${flags[@]}"; do
            descriptions[$flag]+=" $line"
        done
    done <<<"$1"
}

# Prints the words that FLAG takes, such as those in "N|all" or "text (the default), json or csv".
_syncprof_values() {
    local items item list=${placeholders[$1]}
    if [[ $list == FORMAT || $list == TABLE || $list == COLUMN || $list == WEIGHT ]]; then
        list=${descriptions[$1]#*: }
        list=${list%%;*}
        list=${list/(the default)/}
        list=${list/ only /}
        list=${list// or /,}
    fi
    IFS=',|' read -ra items <<<"$list"
    for item in "${items[@]}"; do
        [[ $item =~ ^\ *[a-z_]+\ *$ ]] && echo "$item"
    done
    # The help has these only in its prose.
    case $1 in
    --sample) echo auto ;;
    --window) echo profiler range: signal:USR1 ;;
    esac
}

_syncprof_offer() {
    mapfile -t COMPREPLY < <(compgen -W "$1" -- "$2")
    [[ ${COMPREPLY[0]-} == *: ]] && compopt -o nospace
    return 0
}

# The word at INDEX is the profiled program, and what follows is its own.
_syncprof_program() {
    if declare -F _command_offset >/dev/null; then
        _command_offset "$1"
    elif (($1 == COMP_CWORD)); then
        compopt -o filenames
        mapfile -t COMPREPLY < <(compgen -c -- "$2")
    else
        compopt -o default
    fi
}

_syncprof() {
    local IFS=$' \t\n' command=${1/#\~\//$HOME/} typed=$2 help word index flag='' flags_ended=''
    local -A placeholders=() descriptions=()
    COMPREPLY=()
    if ((COMP_CWORD == 1)); then
        help=$("$command" --help 2>/dev/null) || return
        _syncprof_read_flags "$help"
        if [[ $typed == -* ]]; then
            _syncprof_offer "${!placeholders[*]}" "$typed"
        else
            _syncprof_offer "$(sed -n 's/^  \([a-z]\+\)  .*/\1/p' <<<"$help")" "$typed"
        fi
        return
    fi
    help=$("$command" "${COMP_WORDS[1]}" --help 2>/dev/null) || return
    _syncprof_read_flags "$help"

    # bash makes three words of --flag=value, and of range:NAME.
    for ((index = 2; index <= COMP_CWORD; index++)); do
        word=${COMP_WORDS[index]}
        if [[ $word == = && $flag ]]; then
            continue
        elif [[ $word == [=:] || ${COMP_WORDS[index - 1]} == [=:] && ! $flag ]]; then
            ((index < COMP_CWORD)) || return 0
        elif [[ $flag ]]; then
            ((index < COMP_CWORD)) && flag=
        elif [[ $word == -* && ! $flags_ended ]]; then
            ((index < COMP_CWORD)) || break
            [[ $word == -- ]] && flags_ended=yes
            [[ ${placeholders[$word]-} ]] && flag=$word
        elif [[ ${help%%$'\n'*} == *PROGRAM* ]]; then
            _syncprof_program "$index" "$typed"
            return
        fi
    done

    if [[ $flag && ${placeholders[$flag]} != FILE* ]]; then
        _syncprof_offer "$(_syncprof_values "$flag")" "$typed"
    elif [[ ! $flag && ! $flags_ended && $typed == -* ]]; then
        _syncprof_offer "${!placeholders[*]}" "$typed"
    else
        compopt -o default
    fi
}

complete -F _syncprof syncprof
