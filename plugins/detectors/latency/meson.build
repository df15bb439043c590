plugins += {
  'name': 'latency',
  'sources': files('calls.c', 'ends.c', 'latency.c', 'open.c', 'pairing.c', 'results.c'),
  'dependencies': [common_kernel, libm],
}
tests += {
  'name': 'latency',
  'sources': files('test-latency.c'),
  'plugins': ['latency', 'perf', 'perf-data', 'table', 'threshold', 'stack', 'window'],
}
