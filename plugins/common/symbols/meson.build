symbols_sources = files('arch.c', 'debuginfod.c', 'files.c', 'process.c', 'ranges.c')
symbols_libraries = []

if libdw.found()
  symbols_sources += files(
    'binary.c',
    'cfi.c',
    'debug-file.c',
    'debug.c',
    'dwarf-sections.c',
    'elf-file.c',
    'functions.c',
    'go-signature.c',
    'go-table.c',
    'go.c',
    'inlined.c',
    'members.c',
    'names.c',
    'package.c',
    'plt.c',
    'sections.c',
    'signature.c',
    'split.c',
    'types.c',
    'unnamed.c',
    'unpack.c',
  )
  # libdw itself needs the other two.
  symbols_libraries += [libdw, dependency('libelf'), dependency('zlib')]
  foreach library : [libdeflate, libiberty, liblzma, libzstd]
    if library.found()
      symbols_libraries += library
    endif
  endforeach
endif

# binary.h can be used only together with `libdw`.
symbols = declare_dependency(
  link_with: static_library(
    'symbols',
    symbols_sources,
    c_args: [
      '-DHAVE_DEMANGLER=@0@'.format(libiberty.found().to_int()),
      '-DHAVE_LIBDEFLATE=@0@'.format(libdeflate.found().to_int()),
      '-DHAVE_LIBDEBUGINFOD=@0@'.format(libdebuginfod.found().to_int()),
      '-DHAVE_LIBLZMA=@0@'.format(liblzma.found().to_int()),
      '-DHAVE_LIBZSTD=@0@'.format(libzstd.found().to_int()),
    ],
    dependencies: [plugin_base, symbols_libraries],
    pic: true,
  ),
)

workloads += {
  'name': 'names',
  'sources': files('workloads/names.cpp'),
  'args': ['-fno-optimize-sibling-calls'],
}
if libdw.found() and libiberty.found()
  tests += {
    'name': 'names',
    'sources': files('test-names.c'),
    'dependencies': [symbols, libdw, libiberty],
    'plugins': ['perf'],
  }
endif
