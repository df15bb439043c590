plugins += {
  'name': 'run',
  'sources': files('arguments.c', 'run.c'),
  'dependencies': [common_output, common_process],
}
tests += {'name': 'run', 'sources': files('test-run.c'), 'plugins': ['run', 'exec', 'table']}
