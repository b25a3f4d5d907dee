#!/bin/sh
# Usage: workdir.sh FOLDER USER
# The folders that are new become the user's.
set -eu
[ ! -d "$1" ] || exit 0
first_new=$1
until [ -d "$(dirname "$first_new")" ]; do first_new=$(dirname "$first_new"); done
mkdir -p "$1"
chown -R -- "$2:" "$first_new"
