plugins += {'name': 'alert', 'sources': files('alert.c'), 'dependencies': [common_output]}
tests += {
  'name': 'alert',
  'sources': files('test-alert.c'),
  'plugins': ['alert', 'json', 'table', 'threshold'],
  'dependencies': [common_output],
}
