#!/bin/sh
# On E2B, `user` may write in these, and owns all of its home.
set -eu
mkdir -p /code /usr/local /home/user
find /code /usr/local -type d ! -perm -777 -exec chmod 777 {} +
find /home/user ! -user user -exec chown -h user: {} +
