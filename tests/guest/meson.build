# tests/e2e/model/ copies this into a guest.
executable('pages', 'pages.cc', link_args: static_link_args + ['-s'])
