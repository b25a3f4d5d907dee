# tests/e2e/model/ copies this into a guest.
executable('pages', 'pages.cc', link_args: static_link_args + ['-s'])
# tests/e2e/images/ runs this in a guest, and under Podman.
executable('describe', 'describe.cc', link_args: static_link_args + ['-s'])
