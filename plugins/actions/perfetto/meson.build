plugins += {
  'name': 'perfetto',
  'sources': files('perfetto.c', 'trace.c'),
  'dependencies': [common_output, common_profile],
}
tests += {'name': 'perfetto', 'sources': files('test-perfetto.c'), 'plugins': ['perfetto', 'perf', 'exec', 'table']}
