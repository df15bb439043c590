plugins += {
  'name': 'unusual',
  'sources': files('calendar.c', 'noise.c', 'peaks.c', 'series.c', 'tail.c', 'track.c', 'unusual.c'),
  'dependencies': [libm],
}
tests += {'name': 'unusual', 'sources': files('test-unusual.c'), 'dependencies': [libm], 'plugins': ['unusual', 'table']}
