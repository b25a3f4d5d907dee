# Debian 12's libfdt has no pkg-config file.
libfdt_dep = meson.get_compiler('cpp').find_library('fdt', static: true, has_headers: 'libfdt.h')

allow_list_source = custom_target(
  output: 'allow_list.cc',
  capture: true,
  command: executable(
    'compile_allow_list',
    'process/allow_list.cc',
    dependencies: [base_dep, dependency('libseccomp')],
  ),
)

vmm_lib = static_library(
  'vmm',
  'board.cc',
  'boot/device_tree.cc',
  'boot/elf.cc',
  'boot/linux.cc',
  'boot/long_mode.cc',
  'kvm/cpu_class.cc',
  'kvm/cpu_features.cc',
  'kvm/cpuid.cc',
  'kvm/kvm.cc',
  'kvm/msrs.cc',
  'kvm/tsc.cc',
  'kvm/vcpu.cc',
  'kvm/vcpu_state.cc',
  'kvm/vm.cc',
  'machine.cc',
  'machine_state.cc',
  'prefaulter.cc',
  'process/confinement.cc',
  'process/control_server.cc',
  'process/seccomp.cc',
  'vcpu_threads.cc',
  'working_set.cc',
  allow_list_source,
  dependencies: [base_dep, devices_dep, libfdt_dep],
)

vmm_dep = declare_dependency(link_with: vmm_lib, dependencies: [base_dep, devices_dep, libfdt_dep])
vmm_main = files('process/main.cc')
