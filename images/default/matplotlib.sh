#!/bin/bash
# Run as root in an image that has Debian's matplotlib and fonts-wqy-microhei.
set -euo pipefail

# A character that the first font lacks is taken from the second.
echo 'font.family: sans-serif, WenQuanYi Micro Hei' >>/etc/matplotlibrc

# matplotlib lists the fonts once, and never again. The image ships that list, so have it made anew
# when a folder of fonts has changed.
readonly module=/usr/lib/python3/dist-packages/matplotlib/font_manager.py
readonly changed='max(os.path.getmtime(folder) for top in X11FontDirectories for folder, _, _ in os.walk(top))'
sed -i "s/^    if try_read_cache:$/    if try_read_cache and fm_path.exists() and $changed <= fm_path.stat().st_mtime:/" $module
grep -q 'try_read_cache and' $module
py3compile --force $module
runuser -u user -- python3 -c 'import matplotlib.pyplot'
