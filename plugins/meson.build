# An optional library that is absent is a disabler, which drops whatever depends on it. Code that
# can do without one tests `.found()` first.
capstone = dependency('capstone', required: get_option('capstone'), disabler: true, include_type: 'system')
libarchive = dependency('libarchive', required: get_option('libarchive'), disabler: true)
libbpf = dependency('libbpf', version: '>= 1.1', required: get_option('libbpf'), disabler: true)
libcsv = cc.find_library('csv', has_headers: 'csv.h', required: get_option('libcsv'), disabler: true)
libcurl = dependency('libcurl', required: get_option('libcurl'), disabler: true)
libdebuginfod = dependency('libdebuginfod', required: get_option('libdebuginfod'), disabler: true)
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
liblzma = dependency('liblzma', required: get_option('liblzma'), disabler: true)
libmicrohttpd = dependency('libmicrohttpd', required: get_option('libmicrohttpd'), disabler: true)
libzstd = dependency('libzstd', required: get_option('libzstd'), disabler: true)
zlib = dependency('zlib', required: get_option('zlib'), disabler: true)
jsmn = cc.has_header('jsmn.h', required: get_option('jsmn')) ? declare_dependency() : disabler()

# Lets bundled plugins include "common/LIBRARY/HEADER.h".
plugin_base = declare_dependency(include_directories: '.', dependencies: [sdk, glib])

subdir('common')
subdir('stacks')
# It is linked only to those that call it.
plugin_base = declare_dependency(dependencies: [plugin_base, stacks])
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
    build_rpath: stacks_build_rpath,
    install: true,
    install_dir: plugin_dir,
    install_rpath: stacks_install_rpath,
  )
  if not is_disabler(module)
    built_plugins += plugin['name']
    plugin_files += module
  endif
endforeach

# pavcore --test-plugin looks for it among the plugins.
executable('test-plugin', test_plugin_sources, dependencies: core, install: true, install_dir: plugin_dir)

# So does the core, for a compressed recording.
shared_module(
  'unpack',
  '../tools/unpack/unpack.c',
  name_prefix: '',
  name_suffix: 'module',
  include_directories: '../core',
  dependencies: [plugin_base, libarchive],
  install: true,
  install_dir: plugin_dir,
)
