#!/bin/sh
# Usage: copy.sh ARCHIVE SOURCE TARGET OWNER MODE USER
# As Docker's COPY: a folder's contents go into TARGET, and a file into a TARGET that is a folder.
set -eu
archive=$1 source=$1.unpacked/$2 target=$3 owner=$4 mode=$5
case $target in
  /*) ;;
  *) target=$(getent passwd "$6" | cut -d: -f6)/$target ;;
esac
mkdir "$archive.unpacked"
tar -x -f "$archive" -C "$archive.unpacked"
chown -hR -- "$owner" "$source"
[ -z "$mode" ] || [ -L "$source" ] || chmod -R -- "$mode" "$source"
if [ -d "$source" ] && [ ! -L "$source" ]; then
  mkdir -p "$target"
  tar -c -f "$archive" -C "$source" .
  tar -x -f "$archive" -C "$target" --keep-directory-symlink --no-overwrite-dir
else
  mkdir -p "$(dirname "$target-")"
  mv -f "$source" "$target"
fi
rm -rf "$archive" "$archive.unpacked"
