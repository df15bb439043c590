plugins += {
  'name': 'callgrind',
  'sources': files('callgrind.c', 'collect.c', 'events.c', 'parser.c', 'valgrind.c'),
  'dependencies': [common_parse],
}
workloads += {'name': 'lives', 'sources': files('workloads/lives.c')}
tests += {
  'name': 'callgrind',
  'sources': files('test-callgrind.c'),
  'plugins': ['callgrind', 'threshold', 'window', 'top'],
}
