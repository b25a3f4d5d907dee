#!/bin/bash
# Usage: write-commit.sh SOURCE_ROOT
# Prints the source of build_commit().
set -euo pipefail

commit=unknown
if [[ -e $1/.git ]]; then
  commit=$(git -C "$1" describe --always --dirty --abbrev=12 --exclude='*') || commit=unknown
fi
echo "namespace hutch::bench { const char* build_commit() { return \"$commit\"; } }"
