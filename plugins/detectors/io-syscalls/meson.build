plugins += {
  'name': 'io-syscalls',
  'sources': files('files.c', 'io-syscalls.c', 'syscalls.c'),
  'dependencies': [common_io],
}
tests += {
  'name': 'io-syscalls',
  'sources': files('test-io-syscalls.c'),
  'plugins': ['io-syscalls', 'io-merge', 'perf', 'perf-data'],
}
workloads += {'name': 'scribbler', 'sources': files('workloads/scribbler.c')}
