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
  'kvm/kvm.cc',
  'kvm/vcpu.cc',
  'kvm/vm.cc',
  'machine.cc',
  'machine_state.cc',
  'mapped_image.cc',
  'prefaulter.cc',
  'process/capture.cc',
  'process/confinement.cc',
  'process/control_server.cc',
  'process/requests.cc',
  'process/seccomp.cc',
  'vcpu_threads.cc',
  'working_set.cc',
  'x86/acpi.cc',
  'x86/arch.cc',
  'x86/cpu_class.cc',
  'x86/cpu_features.cc',
  'x86/cpuid.cc',
  'x86/device_tree.cc',
  'x86/kernel_loader.cc',
  'x86/exits.cc',
  'x86/linux.cc',
  'x86/long_mode.cc',
  'x86/msrs.cc',
  'x86/tsc.cc',
  'x86/vcpu_state.cc',
  'x86/vm_state.cc',
  allow_list_source,
  dependencies: [base_dep, devices_dep, libfdt_dep],
)

vmm_dep = declare_dependency(link_with: vmm_lib, dependencies: [base_dep, devices_dep, libfdt_dep])
vmm_main = files('process/main.cc')
