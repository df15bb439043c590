plugins += {'name': 'window-join', 'sources': files('window-join.c'), 'dependencies': [common_windows]}
tests += {
  'name': 'window-join',
  'sources': files('test-window-join.c'),
  'plugins': ['alert', 'json', 'spans', 'table', 'threshold', 'window', 'window-join'],
}
