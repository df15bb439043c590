plugins += {
  'name': 'etl',
  'sources': files('buffers.c', 'etl.c', 'log.c', 'processes.c', 'records.c', 'unpack.c', 'xpress.c'),
  'dependencies': [dotnet, libarchive],
}

tests += {
  'name': 'etl',
  'sources': files('test-etl.c', 'xpress.c'),
  'dependencies': [dotnet_expectations, libarchive],
  'plugins': ['etl', 'iid-spike'],
}
