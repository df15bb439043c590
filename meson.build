project(
  'pavcore',
  'c',
  version: '1.1.0',
  license: 'MIT',
  meson_version: '>= 1.0.0',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized'],
)

cc = meson.get_compiler('c')
fs = import('fs')

add_project_arguments(
  '-D_GNU_SOURCE',
  '-DPAVCORE_VERSION="@0@"'.format(meson.project_version()),
  '-D_FILE_OFFSET_BITS=64',
  '-fvisibility=hidden',
  cc.get_supported_arguments(
    '-Wformat=2',
    '-Wmissing-prototypes',
    '-Wshadow',
    '-Wstrict-prototypes',
    '-Wvla',
    # Callbacks have fixed signatures, and a struct's zeroed members have a meaning.
    '-Wno-unused-parameter',
    '-Wno-missing-field-initializers',
  ),
  language: 'c',
)

glib = dependency('glib-2.0', version: '>= 2.74', include_type: 'system')
json_glib = dependency('json-glib-1.0', include_type: 'system')
libm = cc.find_library('m')
threads = dependency('threads')

plugin_dir = get_option('libdir') / 'pavcore' / 'plugins'
data_dir = get_option('datadir') / 'pavcore'

# Any folder may add to these; docs/contributing.md gives the keys.
plugins = []
tests = []
workloads = []

subdir('sdk')
subdir('core')
subdir('tools/generate')
subdir('tools/test-plugin')
subdir('plugins')
subdir('sdk/span')
subdir('sdk/python')
subdir('pipelines')
subdir('demo')
subdir('service')

# Defined here so that they land at the top of the build folder, beside plugins/ and pipelines/.
pavcore = executable('pavcore', core_main, dependencies: core, install: true)
executable('pavcore-span', span_command, dependencies: span, override_options: ['b_sanitize=none'], install: true)
generate = executable('generate', generate_sources, dependencies: core)

subdir('manual')
subdir('tests')

# Beside pavcore, so that it finds the plugins in the same way.
if get_option('tests')
  executable(
    'fuzzer',
    fuzzer_sources,
    c_args: corpus_define,
    link_args: get_option('libfuzzer') ? '-fsanitize=fuzzer' : [],
    dependencies: fuzzer_dependencies,
    export_dynamic: true,
  )
endif
