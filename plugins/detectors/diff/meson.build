plugins += {
  'name': 'diff',
  'sources': files('comparison.c', 'diff.c', 'flame.c'),
  'dependencies': [common_profile, libm],
}
workloads += {'name': 'chores', 'sources': files('workloads/chores.c'), 'args': ['-fno-omit-frame-pointer']}
tests += {'name': 'diff', 'sources': files('test-diff.c'), 'plugins': ['diff', 'perf-data', 'report']}
