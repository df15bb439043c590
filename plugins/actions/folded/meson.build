plugins += {
  'name': 'folded',
  'sources': files('folded.c'),
  'dependencies': [common_output, common_profile],
}
tests += {'name': 'folded', 'sources': files('test-folded.c'), 'plugins': ['folded', 'perf', 'perf-data', 'exec', 'table']}
