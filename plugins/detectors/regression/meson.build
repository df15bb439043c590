plugins += {
  'name': 'regression',
  'sources': files('changes.c', 'history.c', 'pictures.c', 'regression.c', 'shift.c'),
}
tests += {
  'name': 'regression',
  'sources': files('test-regression.c'),
  'plugins': ['regression', 'spans', 'perf'],
  'dependencies': [libdw],
}
