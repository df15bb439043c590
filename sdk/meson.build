sdk_include = include_directories('include')

sdk_helpers = static_library(
  'pavcore-helpers',
  'helpers/instance.c',
  'helpers/notation.c',
  'helpers/quantity.c',
  'helpers/row.c',
  'helpers/text.c',
  'helpers/user.c',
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

foreach name : ['plugin', 'helpers', 'user', 'stacks', 'runtime']
  install_headers('include/pavcore' / name + '.h', subdir: 'pavcore')
endforeach
install_subdir('template', install_dir: data_dir)
template_sources = files('template/jump.c', 'template/sawtooth.c', 'template/tally.c')

pkgconfig = import('pkgconfig')
pkgconfig.generate(
  name: 'pavcore',
  description: 'The SDK for pavcore plugins',
  libraries: ['-L${libdir}', '-lpavcore-helpers', '-lm', '-pthread'],
  variables: {'plugindir': '${prefix}' / plugin_dir},
)
