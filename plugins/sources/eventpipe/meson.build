plugins += {
  'name': 'eventpipe',
  'sources': files(
    'demand.c',
    'eventpipe.c',
    'live.c',
    'port.c',
    'recordings.c',
    'session.c',
    'standin.c',
  ),
  'dependencies': [dotnet],
}

tests += {
  'name': 'eventpipe',
  'sources': files('tests/test-files.c'),
  'dependencies': [dotnet_expectations],
  'plugins': ['eventpipe', 'iid-spike', 'chart'],
}
tests += {
  'name': 'eventpipe-mock',
  'sources': files('tests/test-mock.c'),
  'dependencies': [dotnet_expectations],
  'plugins': ['eventpipe'],
}
tests += {
  'name': 'eventpipe-runtime',
  'sources': files('tests/test-runtime.c'),
  'dependencies': [dotnet_expectations],
  'plugins': ['eventpipe', 'iid-spike', 'perf'],
}
