plugins += {
  'name': 'window',
  'sources': files(
    'aggregate.c',
    'closing.c',
    'gathering.c',
    'histogram.c',
    'quantiles.c',
    'results.c',
    'table.c',
    'window.c',
  ),
  'dependencies': [common_windows],
}
tests += {
  'name': 'window',
  'sources': files('test-window.c', 'quantiles.c'),
  'plugins': ['alert', 'chart', 'json', 'perf', 'table', 'threshold', 'window'],
}
