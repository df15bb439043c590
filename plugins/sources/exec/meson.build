plugins += {
  'name': 'exec',
  'sources': files('child.c', 'exec.c', 'figure.c', 'grid.c', 'metric.c', 'parser.c', 'sampler.c'),
  'dependencies': [common_parse_csv, libm],
}
tests += {'name': 'exec', 'sources': files('test-exec.c'), 'plugins': ['exec', 'threshold', 'json']}
