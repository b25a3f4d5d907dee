project(
  'hutch',
  'cpp',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>= 1.0',
  default_options: [
    'cpp_std=c++20',
    'buildtype=plain',
    'optimization=2',
    'warning_level=2',
    'b_pie=true',
    # Parsing the standard library's headers costs more than most sources do, so each target's
    # sources are compiled in batches. -Dunity=off compiles each alone.
    'unity=on',
    'unity_size=24',
  ],
)

add_project_arguments(
  '-DHUTCH_VERSION="@0@"'.format(meson.project_version()),
  '-D_GLIBCXX_ASSERTIONS',
  '-fstack-protector-strong',
  '-fstack-clash-protection',
  '-ffunction-sections',
  '-fdata-sections',
  # Designated initializers leave out the fields that keep their defaults.
  '-Wno-missing-field-initializers',
  # GCC takes each source of a unity batch for a header, where this would be a fault.
  '-Wno-subobject-linkage',
  language: 'cpp',
)
add_project_link_arguments('-Wl,-z,relro,-z,now,--gc-sections', language: 'cpp')

sanitized = get_option('b_sanitize') != 'none'
if not sanitized and get_option('optimization') != '0'
  # Ubuntu's GCC has defined it already.
  add_project_arguments('-U_FORTIFY_SOURCE', '-D_FORTIFY_SOURCE=2', language: 'cpp')
endif

# The monitor starts faster without a dynamic loader, and the agent runs before there is one.
# The sanitizers' runtimes cannot be linked this way.
static_link_args = sanitized ? [] : ['-static-pie']

root_include = include_directories('.', 'include')

# From the lowest row of the layout to the highest.
subdir('base')
subdir('folders')
subdir('bundle')
subdir('layers')
subdir('virtio')
subdir('devices')
subdir('guest-agent')
subdir('http')
subdir('client')
subdir('vmm')
subdir('network')
subdir('sandbox')
subdir('c-api')
subdir('service')
subdir('api')
subdir('bench')
subdir('cli')

executable('hutch', 'cli/main.cc', dependencies: cli_dep)
executable('hutch-agent', 'guest-agent/main.cc', dependencies: agent_dep, link_args: static_link_args)
executable('hutch-vmm', vmm_main, dependencies: vmm_dep, link_args: static_link_args)
executable('hutch-emulator', 'service/emulator/main.cc', dependencies: emulator_dep)
executable('hutch-image', 'service/oci/helper/main.cc', dependencies: oci_helper_dep)
if not sanitized
  executable(
    'hutch-loader',
    bundle_loader,
    cpp_args: ['-ffreestanding', '-fno-exceptions', '-fno-stack-protector'],
    link_args: ['-nostdlib', '-static-pie'],
  )
endif
network_helper = executable('hutch-net', network_helper_sources, dependencies: network_base_dep)

shared_library(
  'hutch',
  link_whole: [c_api_lib, sandbox_lib, guest_lib, base_lib],
  dependencies: sandbox_dep,
  link_args: '-Wl,--version-script=' + meson.project_source_root() / 'sandbox/libhutch.map',
  link_depends: 'sandbox/libhutch.map',
  version: meson.project_version(),
  soversion: 0,
)

subdir('tests/unit')
subdir('tests/confinement')
subdir('tests/faults')
subdir('tests/guest')
subdir('tests/hostile')
subdir('tests/library')
subdir('tests/fuzz')
