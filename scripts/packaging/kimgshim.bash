# shellcheck shell=bash
# Bash completion for kimgshim.

_kimgshim_options() {
    case $1 in
    run) echo --report --on-error --help ;;
    check) echo --gpu --driver --baseline --pid --requirement --no-deps --python --files --kernels --strict --ignore --json --help ;;
    fix) echo --apply --gpu --driver --python --requirement --limit --json --help ;;
    find) echo --gpu --driver --python --indexes-of --target --needs --needs-all --limit --all --refresh --json --help ;;
    report) echo --json --show-names --help ;;
    simulate) echo --gpu --each --like --driver --no-shim --report --on-error --help ;;
    path) echo --help ;;
    esac
}

# Offers what compgen finds with these options for the word under the cursor.
_kimgshim_offer() {
    mapfile -t COMPREPLY < <(compgen "$@" -- "$cur")
}

# Completes the value of an option. Fails if the option takes none.
_kimgshim_value() {
    case $1 in
    --gpu) _kimgshim_offer -W "$(echo sm_{50,52,53,60,61,62,70,72,75,80,86,87,89,90,100,103,110,120,121})" ;;
    --on-error) _kimgshim_offer -W "continue exit abort" ;;
    --report | --target) _filedir -d ;;
    --like) _filedir json ;;
    --pid) _kimgshim_offer -W "$(cd /proc && compgen -G '[0-9]*')" ;;
    --python | --indexes-of | --requirement | -r) _filedir ;;
    --driver | --ignore | --needs | --needs-all | --limit) ;;
    *) return 1 ;;
    esac
}

# Uses the completion of the command that `run` or `simulate` wraps. Fails while the cursor is before that command.
_kimgshim_wrapped() {
    local i
    for ((i = 2; i <= COMP_CWORD; i++)); do
        case ${COMP_WORDS[i]} in
        --) ((i++ < COMP_CWORD)) && break || return 1 ;;
        --report | --on-error | --gpu | --like | --driver)
            # Bash makes three words of --option=value.
            [ "${COMP_WORDS[++i]-}" != = ] || ((i++))
            ;;
        -*) ;;
        *) break ;;
        esac
    done
    ((i <= COMP_CWORD)) || return 1
    _command_offset "$i"
    return 0
}

_kimgshim() {
    # shellcheck disable=SC2034
    local cur prev words cword split
    _init_completion -s || return
    local command=${words[1]}
    if ((cword == 1)); then
        _kimgshim_offer -W "run check fix find report simulate path help --help --version"
    elif [[ $command == help ]]; then
        _kimgshim_offer -W "run check fix find report simulate path"
    elif [[ $command == run || $command == simulate ]] && _kimgshim_wrapped; then
        return
    elif _kimgshim_value "$prev"; then
        return
    elif [[ $cur == -* || $command == path || $command == find || $command == fix ]]; then
        _kimgshim_offer -W "$(_kimgshim_options "$command")"
    else
        _filedir
    fi
}

complete -F _kimgshim kimgshim
