# tests/e2e/test_confinement.py runs this. The sanitizers could not work where it goes.
executable('confined', 'confined.cc', dependencies: sandbox_dep)
