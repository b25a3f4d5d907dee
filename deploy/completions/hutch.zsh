#compdef hutch
# The words come from the program's own help, so they are those of the installed version.
local -a command=(${words[2,CURRENT-1]}) choices
(( ${command[(Ie)--]} )) && { _files; return }
if [[ $(hutch $command[1] --help 2>&1) == *' COMMAND [--help]'* ]]; then
  command=($command[1,2])
else
  command=($command[1])
fi
local help=$(hutch $command --help 2>/dev/null)
if [[ $help == *' COMMAND [--help]'* ]]; then
  choices=(${(f)"$(sed -n 's/^  \([a-z-]*\) */\1:/p' <<<$help)"})
  _describe command choices
elif [[ $PREFIX == -* ]]; then
  compadd -- $(awk '/^ +-/ { print $1, $2 }' <<<$help | grep -o -e '--[a-z-]*')
else
  _files
fi
