# One folder for each plugin.
subdir('exec')
subdir('perf')
subdir('kernel')
subdir('table')
subdir('etl')
subdir('eventpipe')
subdir('perf-data')
subdir('libiotrace')
subdir('trace-dat')
subdir('tracefs')
subdir('spans')
subdir('callgrind')

tests += {
  'name': 'replay-clock',
  'sources': files('test-replay-clock.c'),
  'plugins': ['etl', 'eventpipe', 'libiotrace', 'trace-dat', 'threshold', 'window'],
}
workloads += {'name': 'caller', 'sources': files('workloads/caller.c')}
tests += {
  'name': 'kernel-events',
  'sources': files('test-kernel-events.c'),
  'plugins': ['perf', 'perf-data', 'trace-dat', 'tracefs', 'latency', 'stack', 'threshold', 'window'],
}
