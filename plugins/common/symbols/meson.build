symbols_sources = files(
  'arch.c',
  'files.c',
  'jit.c',
  'kernel.c',
  'module.c',
  'ranges.c',
  'space.c',
  'stack.c',
  'symbols.c',
  'unwind.c',
  'walks.c',
)
symbols_libraries = []

if libdw.found()
  symbols_sources += files(
    'binary.c',
    'cfi.c',
    'debug-file.c',
    'debug.c',
    'functions.c',
    'image.c',
    'inflate.c',
    'signature.c',
  )
  # libdw itself needs the other two.
  symbols_libraries += [libdw, dependency('libelf'), dependency('zlib')]
  if libdeflate.found()
    symbols_libraries += libdeflate
  endif
  if libiberty.found()
    symbols_libraries += libiberty
  endif
else
  symbols_sources += files('image-absent.c')
endif

# binary.h can be used only together with `libdw`.
symbols = declare_dependency(
  link_with: static_library(
    'symbols',
    symbols_sources,
    c_args: [
      '-DHAVE_DEMANGLER=@0@'.format(libiberty.found().to_int()),
      '-DHAVE_LIBDEFLATE=@0@'.format(libdeflate.found().to_int()),
    ],
    dependencies: [plugin_base, symbols_libraries],
    pic: true,
  ),
)

workloads += {'name': 'frames', 'sources': files('workloads/frames.cpp'), 'args': ['-fomit-frame-pointer']}
workloads += {
  'name': 'frames-framed',
  'sources': files('workloads/frames.cpp'),
  'args': ['-fno-omit-frame-pointer'],
}
foreach name : ['first', 'second']
  workloads += {
    'name': 'visitor-' + name,
    'sources': files('workloads/visitor.c'),
    'type': 'shared_module',
    'args': ['-DNAME=' + name],
  }
endforeach
tests += {
  'name': 'symbols',
  'sources': files('test-symbols.c'),
  'dependencies': [symbols, libdw, libiberty],
  'plugins': ['perf', 'perf-data'],
}
