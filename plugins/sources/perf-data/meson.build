plugins += {
  'name': 'perf-data',
  'sources': files(
    'declare.c',
    'feed.c',
    'metadata.c',
    'perf-data.c',
    'player.c',
    'recording.c',
    'replay.c',
    'scan.c',
    'sieve.c',
  ),
  'dependencies': [common_parse, common_perf, libzstd],
}
tests += {
  'name': 'perf-data',
  'sources': files('test-perf-data.c'),
  'plugins': ['perf-data', 'perf', 'threshold', 'stack'],
}
tests += {
  'name': 'perf-data-records',
  'sources': files('test-records.c'),
  'plugins': ['perf-data', 'latency', 'stack', 'threshold', 'window'],
}
workloads += {'name': 'bare-walk', 'sources': files('workloads/bare-walk.c')}
