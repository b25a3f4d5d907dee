# tests/e2e/test_confinement.py runs this. The sanitizers cannot work inside the confinement.
executable('confined', 'confined.cc', dependencies: sandbox_dep)
