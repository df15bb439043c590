plugins += {'name': 'stack', 'sources': files('stack.c'), 'dependencies': [common_output]}
tests += {
  'name': 'stack',
  'sources': files('test-stack.c'),
  'plugins': ['alert', 'json', 'stack', 'threshold', 'window'],
}
workloads += {
  'name': 'framed',
  'type': 'shared_module',
  'sources': files('framed.c'),
  'dependencies': [sdk],
}
