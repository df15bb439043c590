plugins += {
  'name': 'exec',
  'sources': files('exec.c', 'figure.c', 'grid.c', 'metric.c', 'parser.c', 'sampler.c'),
  'dependencies': [common_parse_csv, common_process, libm],
}
tests += {'name': 'exec', 'sources': files('test-exec.c'), 'plugins': ['exec', 'threshold', 'json']}
