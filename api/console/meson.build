console_files = custom_target(
  'console_files',
  output: ['console_files.inc', 'console-licenses.txt'],
  depfile: 'console_files.d',
  depend_files: files('package-lock.json', '../../tools/console/packages.py'),
  command: [
    find_program('python3'),
    '-B',
    files('../../tools/console/bundle.py'),
    '@OUTPUT@',
    '@DEPFILE@',
  ],
)

# A library of its own, so that a change to the app compiles only pages.cc.
console_dep = declare_dependency(
  link_with: static_library('console', 'pages.cc', console_files[0], dependencies: http_dep),
)
