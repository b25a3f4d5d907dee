bundle_dependencies = [base_dep, dependency('libzstd')]

bundle_dep = declare_dependency(
  link_with: static_library(
    'bundle',
    'reader.cc',
    'writer.cc',
    dependencies: bundle_dependencies,
    # So that libhutch links no compressor.
    override_options: ['unity=off'],
  ),
  dependencies: bundle_dependencies,
)

bundle_loader = files('loader.cc')
