catch_package = dependency('catch2')
catch_is_v3 = catch_package.version().version_compare('>= 3')

if catch_is_v3
  catch_dep = dependency('catch2-with-main')
else
  # Catch2 2 is one header, and its main() is slow to compile: do that once, unoptimized.
  catch_dep = declare_dependency(
    dependencies: catch_package,
    link_with: static_library(
      'catch_main',
      'catch_main.cc',
      dependencies: catch_package,
      cpp_args: ['-U_FORTIFY_SOURCE', '-O0', '-fno-sanitize=all'],
    ),
  )
endif

# Tests compile much faster unoptimized, and the code under test is in the libraries.
catch_dep = declare_dependency(
  dependencies: catch_dep,
  compile_args: ['-U_FORTIFY_SOURCE', '-O0'],
)

subdir('base')
subdir('layers')
subdir('virtio')
subdir('devices')
subdir('guest-agent')
subdir('http')
subdir('network')
subdir('client')
subdir('api')
subdir('vmm')
subdir('sandbox')
subdir('service/cluster')
subdir('service/fleet')
subdir('service/oci')
subdir('service/emulator')
subdir('formats')
subdir('bench')
