plugins += {
  'name': 'latency',
  'sources': files('calls.c', 'ends.c', 'latency.c'),
  'dependencies': [libm],
}
