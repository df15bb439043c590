meson.add_install_script('install-pages', get_option('datadir') / 'doc' / 'pavcore')

# The generator loads the plugins, so a cross build needs an exe_wrapper for it.
if not meson.can_run_host_binaries()
  subdir_done()
endif

schema_template = files('pipeline.schema.json.in')
generated = {'capture': true, 'depends': [plugin_files, pipeline_files], 'install': true}

custom_target(
  output: 'pipeline.schema.json',
  command: [generate, schema_template],
  install_dir: data_dir,
  kwargs: generated,
)

# Each template, with the name and the folder that it gets.
templates = {
  'pavcore.1.in': ['pavcore.1', get_option('mandir') / 'man1'],
  'pavcore.yaml.5.in': ['pavcore.yaml.5', get_option('mandir') / 'man5'],
  'completion.bash.in': ['pavcore', get_option('datadir') / 'bash-completion' / 'completions'],
}
if jsmn.found()
  templates += {'pavcore-span.1.in': ['pavcore-span.1', get_option('mandir') / 'man1']}
endif

foreach template, result : templates
  custom_target(
    input: template,
    output: result[0],
    command: [generate, schema_template, '@INPUT@'],
    install_dir: result[1],
    kwargs: generated,
  )
endforeach

tests += {'name': 'manual', 'sources': files('test-manual.c')}
