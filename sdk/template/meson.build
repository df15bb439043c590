# Copy this folder, keep the plugin of the kind that you need, and rename it.
project('pavcore-template', 'c', license: 'MIT', default_options: ['c_std=c11', 'warning_level=1'])

pavcore = dependency('pavcore')
needs = {
  'sawtooth': pavcore,
  'backtrace': dependency('pavcore-stacks'),
  'jump': pavcore,
  'tally': pavcore,
}

foreach name, library : needs
  shared_module(
    name,
    name + '.c',
    name_prefix: '',
    gnu_symbol_visibility: 'hidden',
    dependencies: library,
    install: true,
    install_dir: pavcore.get_variable('plugindir'),
  )
endforeach
