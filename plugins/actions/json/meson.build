plugins += {
  'name': 'json',
  'sources': files('json.c'),
  'dependencies': [common_output],
}
tests += {
  'name': 'json',
  'sources': files('test-json.c'),
  'plugins': ['alert', 'json', 'table', 'threshold', 'window'],
}
