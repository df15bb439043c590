plugins += {
  'name': 'latency',
  'sources': files('calls.c', 'ends.c', 'latency.c', 'pairing.c'),
  'dependencies': [libm],
}
tests += {
  'name': 'latency',
  'sources': files('test-latency.c'),
  'plugins': ['latency', 'perf', 'perf-data', 'table', 'threshold', 'stack'],
}
