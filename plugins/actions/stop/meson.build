plugins += {'name': 'stop', 'sources': files('stop.c')}
tests += {
  'name': 'stop',
  'sources': files('test-stop.c'),
  'plugins': ['json', 'stop', 'table', 'threshold'],
}
