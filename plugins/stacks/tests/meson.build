workloads += {'name': 'frames', 'sources': files('workloads/frames.cpp'), 'args': ['-fomit-frame-pointer']}
workloads += {
  'name': 'frames-framed',
  'sources': files('workloads/frames.cpp'),
  'args': ['-fno-omit-frame-pointer'],
}
workloads += {
  'name': 'toy-provider',
  'sources': files('workloads/toy-provider.c'),
  'type': 'shared_module',
  'dependencies': sdk.partial_dependency(includes: true),
}
foreach name : ['first', 'second']
  workloads += {
    'name': 'visitor-' + name,
    'sources': files('workloads/visitor.c'),
    'type': 'shared_module',
    'args': ['-DNAME=' + name],
  }
endforeach
foreach name : ['first', 'second']
  workloads += {
    'name': 'errands-' + name,
    'sources': files('workloads/errands.c'),
    'args': ['-DNAME=' + name, '-fno-omit-frame-pointer'],
    'link_args': ['-no-pie'],
  }
endforeach

if libdw.found() and libiberty.found()
  tests += {'name': 'modules', 'sources': files('test-modules.c'), 'plugins': ['perf', 'tracefs']}
endif
tests += {
  'name': 'symbols',
  'sources': files('test-symbols.c'),
  'dependencies': [stacks_internals, libdw, libiberty],
  'plugins': ['perf', 'perf-data'],
}
if libdw.found() and capstone.found()
  tests += {'name': 'go', 'sources': files('test-go.c'), 'plugins': ['perf', 'latency']}
endif
if libdw.found() and capstone.found() and libdebuginfod.found() and liblzma.found() and libzstd.found()
  tests += {
    'name': 'native',
    'sources': files('test-native.c'),
    'dependencies': [symbols, symbols_libraries],
    'plugins': ['perf', 'folded', 'report'],
  }
endif
if libdw.found()
  tests += {'name': 'stacks-library', 'sources': files('test-library.c'), 'dependencies': stacks, 'plugins': ['perf']}
endif
