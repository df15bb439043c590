plugins += {'name': 'alert', 'sources': files('alert.c'), 'dependencies': [common_output]}
tests += {
  'name': 'alert',
  'sources': files('test-alert.c'),
  'plugins': ['alert', 'json', 'latency', 'table', 'threshold', 'window'],
  'dependencies': [common_output],
}
