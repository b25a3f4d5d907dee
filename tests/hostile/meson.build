# tests/e2e/test_hostile_guest.py copies this into a guest.
executable('impostor', 'impostor.cc', link_args: static_link_args + ['-s'])
