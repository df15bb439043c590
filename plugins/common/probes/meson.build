probes_sources = files('leftovers.c', 'probe.c', 'probes.c')
if libdw.found()
  probes_sources += files(
    'code.c',
    'decode-aarch64.c',
    'decode-x86-64.c',
    'entry.c',
    'function.c',
    'lookup.c',
    'program.c',
    'return.c',
  )
endif

# code.h can be used only together with `libdw`.
common_probes = declare_dependency(
  link_with: static_library(
    'probes',
    probes_sources,
    c_args: [
      '-DHAVE_CAPSTONE=@0@'.format(capstone.found().to_int()),
      '-DHAVE_LIBDW=@0@'.format(libdw.found().to_int()),
    ],
    dependencies: [plugin_base, symbols, common_tracepoints, capstone.found() ? capstone : []],
    pic: true,
  ),
  dependencies: [symbols, common_tracepoints],
)

workloads += {'name': 'calls', 'sources': files('workloads/calls.c')}
workloads += {'name': 'thrower', 'sources': files('workloads/thrower.cpp')}
workloads += {'name': 'calls-plain', 'sources': files('workloads/calls.c'), 'args': ['-O0']}
if libdw.found() and capstone.found() and libiberty.found()
  tests += {'name': 'probes', 'sources': files('test-probes.c'), 'plugins': ['perf']}
endif
