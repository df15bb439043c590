probes_sources = files(
  'define.c',
  'file.c',
  'guard.c',
  'hits.c',
  'installation.c',
  'instruction.c',
  'leftovers.c',
  'probe.c',
  'probes.c',
  'processes.c',
  'releases.c',
  'request.c',
  'upkeep.c',
)
if libdw.found()
  probes_sources += files(
    'code.c',
    'decode-aarch64.c',
    'decode-x86-64.c',
    'entry.c',
    'function.c',
    'go.c',
    'link-map.c',
    'lookup.c',
    'members.c',
    'pieces.c',
    'program.c',
    'resolver.c',
    'return.c',
    'usdt.c',
    'usdt-notes.c',
  )
else
  probes_sources += files('resolver-absent.c')
endif

# code.h can be used only together with `libdw`.
common_probes = declare_dependency(
  link_with: static_library(
    'probes',
    probes_sources,
    c_args: ['-DHAVE_CAPSTONE=@0@'.format(capstone.found().to_int())],
    dependencies: [plugin_base, symbols, common_tracepoints, capstone.found() ? capstone : []],
    pic: true,
  ),
  dependencies: [symbols, common_tracepoints],
)

workloads += {'name': 'calls', 'sources': files('workloads/calls.c')}
workloads += {'name': 'thrower', 'sources': files('workloads/thrower.cpp')}
workloads += {'name': 'calls-plain', 'sources': files('workloads/calls.c'), 'args': ['-O0']}
workloads += {'name': 'shapes', 'sources': files('workloads/shapes.c')}
workloads += {'name': 'markers', 'sources': files('workloads/markers.c'), 'args': ['-D_SDT_HAS_SEMAPHORES']}
workloads += {'name': 'members', 'sources': files('workloads/members.c')}
workloads += {'name': 'family', 'sources': files('workloads/family.c')}
foreach release : ['1', '2']
  workloads += {
    'name': 'release-' + release,
    'sources': files('workloads/release.c'),
    'args': ['-DRELEASE=' + release],
  }
  workloads += {
    'name': 'release-' + release,
    'sources': files('workloads/release.c'),
    'type': 'shared_module',
    'args': ['-DRELEASE=' + release, '-DLIBRARY'],
  }
endforeach
if libdw.found() and capstone.found() and libiberty.found()
  tests += {'name': 'probes', 'sources': files('test-probes.c'), 'plugins': ['perf']}
  tests += {'name': 'probes-usdt', 'sources': files('test-usdt.c'), 'plugins': ['perf', 'tracefs', 'latency']}
  tests += {'name': 'probes-members', 'sources': files('test-members.c'), 'plugins': ['perf', 'tracefs', 'latency']}
  tests += {'name': 'probes-calls', 'sources': files('test-calls.c'), 'plugins': ['perf', 'latency']}
  tests += {
    'name': 'probes-upkeep',
    'sources': files('test-upkeep.c'),
    'plugins': ['perf', 'tracefs', 'latency'],
  }
endif
