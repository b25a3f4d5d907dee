#!/bin/sh
# Starts server.py, and again whenever it ends.
install --directory --owner user --mode 700 /run/interpreter
while :; do
  HOME=/home/user setpriv --reuid user --regid user --init-groups python3 /usr/lib/hutch/server.py
  rm -f /run/interpreter/socket
  sleep 1
done >/var/log/interpreter.log 2>&1 &
