plugins += {
  'name': 'perf-data',
  'sources': files('declare.c', 'feed.c', 'metadata.c', 'perf-data.c', 'recording.c', 'replay.c'),
  'dependencies': [common_perf, libzstd],
}
