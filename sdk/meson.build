sdk_include = include_directories('include')

sdk_helpers = static_library(
  'pavcore-helpers',
  'helpers/instance.c',
  'helpers/quantity.c',
  'helpers/row.c',
  'helpers/text.c',
  'helpers/value.c',
  'helpers/writer.c',
  include_directories: sdk_include,
  dependencies: [libm, threads],
  install: true,
)

sdk = declare_dependency(
  include_directories: sdk_include,
  link_with: sdk_helpers,
  dependencies: [libm, threads],
)

install_headers('include/pavcore/plugin.h', 'include/pavcore/helpers.h', subdir: 'pavcore')
