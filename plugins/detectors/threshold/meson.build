plugins += {'name': 'threshold', 'sources': files('threshold.c')}
tests += {
  'name': 'threshold',
  'sources': files('test-threshold.c'),
  'plugins': ['alert', 'json', 'table', 'threshold'],
}
