# The words come from the program's own help, so they are those of the installed version.
function __hutch_words
    set -l before (commandline --tokenize --cut-at-cursor --current-process)[2..]
    contains -- -- $before; and return
    set -l words $before[1]
    if hutch $words --help 2>&1 | string match --quiet '* COMMAND [--help]'
        set words $before[1..2]
    end
    set -l help (hutch $words --help 2>/dev/null)
    if string match --quiet -- '* COMMAND [--help]' $help
        string replace --filter --regex -- '^  (\S+) +' '$1\t' $help
    else if string match --quiet -- '-*' (commandline --current-token)
        string replace --filter --regex -- '^ +(?:-\w, *)?(--[a-z-]+).*' '$1' $help
    end
end

complete --command hutch --arguments '(__hutch_words)'
