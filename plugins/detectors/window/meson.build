plugins += {'name': 'window', 'sources': files('aggregate.c', 'quantiles.c', 'window.c')}
tests += {
  'name': 'window',
  'sources': files('test-window.c', 'quantiles.c'),
  'plugins': ['alert', 'json', 'table', 'threshold', 'window'],
}
