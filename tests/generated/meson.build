tests += {
  'name': 'independence',
  'sources': files('test-independence.c'),
  'plugins': ['chart', 'iid-spike', 'latency', 'stack', 'top', 'window', 'window-join'],
}
tests += {'name': 'conditions', 'sources': files('test-conditions.c')}
tests += {'name': 'release', 'sources': files('test-release.c'), 'plugins': ['table']}
