#!/bin/sh
# What the service runs for each call: the standard streams, joined to server.py. Unlike a
# connection to a port, a process's streams outlast a pause.
[ -O / ] && exec setpriv --reuid user --regid user --init-groups "$0"
if [ -d /run/interpreter ] && [ ! -x /run/interpreter ]; then
  echo 'only "user" and root can use the interpreter' >&2
  exit 1
fi
until [ -S /run/interpreter/socket ]; do sleep 0.2; done
exec nc -U /run/interpreter/socket
