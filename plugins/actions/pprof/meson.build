plugins += {
  'name': 'pprof',
  'sources': files('builder.c', 'pprof.c', 'protobuf.c'),
  'dependencies': [common_output, common_profile, dependency('gio-2.0')],
}
tests += {
  'name': 'pprof',
  'sources': files('test-pprof.c'),
  'dependencies': [libdw], # It checks the names in stacks.
  'plugins': ['folded', 'perf', 'pprof'],
}
