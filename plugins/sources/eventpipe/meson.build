plugins += {
  'name': 'eventpipe',
  'sources': files(
    'blocks.c',
    'demand.c',
    'endpoint.c',
    'eventpipe.c',
    'ipc.c',
    'live.c',
    'metadata.c',
    'nettrace.c',
    'port.c',
    'procfs.c',
    'recordings.c',
    'rundown.c',
    'session.c',
    'standin.c',
    'trace.c',
  ),
  'dependencies': [dotnet],
}

tests += {
  'name': 'eventpipe',
  'sources': files('tests/test-files.c', 'blocks.c', 'metadata.c', 'nettrace.c'),
  'dependencies': [dotnet_expectations],
  'plugins': ['eventpipe', 'iid-spike', 'chart'],
}
tests += {
  'name': 'eventpipe-mock',
  'sources': files('tests/test-mock.c', 'procfs.c'),
  'dependencies': [dotnet_expectations],
  'plugins': ['eventpipe'],
}
tests += {
  'name': 'eventpipe-runtime',
  'sources': files('tests/test-runtime.c'),
  'dependencies': [dotnet_expectations],
  'plugins': ['eventpipe', 'iid-spike', 'perf'],
}
