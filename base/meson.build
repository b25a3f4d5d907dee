# Only fmt's headers are used, and not its library: format.cc says why.
fmt_dep = dependency('fmt').partial_dependency(includes: true)

base_lib = static_library(
  'base',
  'child.cc',
  'clone.cc',
  'close_on_fork.cc',
  'codec.cc',
  'erofs.cc',
  'error.cc',
  'event_fd.cc',
  'event_loop.cc',
  'fail.cc',
  'fair_pool.cc',
  'fair_semaphore.cc',
  'fair_share.cc',
  'file.cc',
  'file_format.cc',
  'file_lock.cc',
  'format.cc',
  'guest_memory.cc',
  'host_clock.cc',
  'image_config.cc',
  'io.cc',
  'log.cc',
  'mapping.cc',
  'privileges.cc',
  'random.cc',
  'size.cc',
  'text.cc',
  'thread_pool.cc',
  'timestamp.cc',
  'unix_socket.cc',
  include_directories: root_include,
  dependencies: fmt_dep,
)

base_dep = declare_dependency(
  link_with: base_lib,
  include_directories: root_include,
  dependencies: [fmt_dep, dependency('threads')],
)
