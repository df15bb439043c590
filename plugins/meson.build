# An optional library that is absent is a disabler, which drops whatever depends on it. Code that
# can do without one tests `.found()` first.
capstone = dependency('capstone', required: get_option('capstone'), disabler: true, include_type: 'system')
libarchive = dependency('libarchive', required: get_option('libarchive'), disabler: true)
libcsv = cc.find_library('csv', has_headers: 'csv.h', required: get_option('libcsv'), disabler: true)
libcurl = dependency('libcurl', required: get_option('libcurl'), disabler: true)
libdeflate = dependency('libdeflate', required: get_option('libdeflate'), disabler: true)
libdw = dependency('libdw', required: get_option('libdw'), disabler: true)
libiberty = cc.find_library(
  'iberty',
  has_headers: 'libiberty/demangle.h',
  required: get_option('libiberty'),
  disabler: true,
)
http_parser = cc.find_library(
  'http_parser',
  has_headers: 'http_parser.h',
  required: get_option('http_parser'),
  disabler: true,
)
libzstd = dependency('libzstd', required: get_option('libzstd'), disabler: true)
zlib = dependency('zlib', required: get_option('zlib'), disabler: true)
jsmn = cc.has_header('jsmn.h', required: get_option('jsmn')) ? declare_dependency() : disabler()

# Lets bundled plugins include "common/LIBRARY/HEADER.h".
plugin_base = declare_dependency(include_directories: '.', dependencies: [sdk, glib])

subdir('common')
subdir('sources')
subdir('detectors')
subdir('actions')

# Built here so that the build tree has them in one folder, as an installation does.
built_plugins = []
plugin_files = [fs.copyfile('catalog', install: true, install_dir: plugin_dir)]
foreach plugin : plugins
  module = shared_module(
    plugin['name'],
    plugin['sources'],
    name_prefix: '',
    c_args: plugin.get('c_args', []),
    link_args: ['-Wl,--exclude-libs,ALL'],
    dependencies: [plugin_base, plugin.get('dependencies', [])],
    install: true,
    install_dir: plugin_dir,
  )
  if not is_disabler(module)
    built_plugins += plugin['name']
    plugin_files += module
  endif
endforeach

# pavcore --test-plugin looks for it among the plugins.
executable('test-plugin', test_plugin_sources, dependencies: core, install: true, install_dir: plugin_dir)
