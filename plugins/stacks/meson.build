stacks_sources = files(
  'copied-text.c',
  'frame-builder.c',
  'interleave.c',
  'kernel.c',
  'memory-copy.c',
  'module.c',
  'modules.c',
  'perf-map.c',
  'providers.c',
  'runtimes.c',
  'space.c',
  'stack-cache.c',
  'stack.c',
  'symbolizer.c',
  'truncation.c',
  'unwind.c',
  'walk.c',
)
if libdw.found()
  stacks_sources += files('binaries.c', 'code-flow.c', 'exports.c', 'frame-search.c', 'image.c', 'unwind-cfi.c')
else
  stacks_sources += files('image-absent.c')
endif
stacks_dependencies = [plugin_base, symbols, symbols_libraries, capstone.found() ? capstone : []]

# Each adds a 'name', 'sources' that define NAME_runtime, and perhaps 'dependencies', without which
# it is left out.
runtimes = []
foreach folder : ['python', 'v8', 'hotspot', 'dotnet']
  subdir('runtimes' / folder)
endforeach

declarations = ''
addresses = ''
foreach runtime : runtimes
  needs = declare_dependency(dependencies: [libdw, runtime.get('dependencies', [])])
  if needs.found()
    stacks_sources += runtime['sources']
    stacks_dependencies += needs
    declarations += 'extern const struct pav_runtime @0@_runtime;\n'.format(runtime['name'])
    addresses += '&@0@_runtime, '.format(runtime['name'])
  endif
endforeach
configure_file(
  input: 'bundled-runtimes.h.in',
  output: 'bundled-runtimes.h',
  configuration: {'DECLARATIONS': declarations, 'ADDRESSES': addresses},
)

# For tests of what the library does not export.
stacks_archive = static_library(
  'stacks',
  stacks_sources,
  c_args: '-DHAVE_CAPSTONE=@0@'.format(capstone.found().to_int()),
  dependencies: stacks_dependencies,
  pic: true,
)
stacks_internals = declare_dependency(link_with: stacks_archive, include_directories: '.')

version_script = meson.current_source_dir() / 'libpavcore-stacks.map'
stacks_library = shared_library(
  'pavcore-stacks',
  link_whole: stacks_archive,
  link_args: '-Wl,--version-script=' + version_script,
  link_depends: version_script,
  soversion: 1,
  install: true,
)
stacks = declare_dependency(link_with: stacks_library)

# The loader looks in the library folder of /usr by itself.
is_system_prefix = get_option('prefix') == '/usr'
stacks_build_rpath = meson.current_build_dir()
stacks_install_rpath = is_system_prefix ? '' : '$ORIGIN/../..:' + get_option('prefix') / get_option('libdir')
pkgconfig.generate(
  name: 'pavcore-stacks',
  description: 'Unwinds and names stacks, for pavcore sources',
  requires: 'pavcore',
  libraries: ['-L${libdir}', '-lpavcore-stacks', is_system_prefix ? [] : '-Wl,-rpath,${libdir}'],
  variables: {'runtimedir': '${libdir}/pavcore/runtimes'},
)

subdir('tests')
