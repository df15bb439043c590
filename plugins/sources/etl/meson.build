plugins += {
  'name': 'etl',
  'sources': files('buffers.c', 'etl.c', 'log.c', 'processes.c', 'records.c', 'unpack.c', 'xpress.c'),
  'dependencies': [dotnet, libarchive],
}

workloads += {'name': 'write-etl', 'sources': files('builder.c', 'write-etl.c')}
tests += {
  'name': 'etl',
  'sources': files('builder.c', 'test-etl.c', 'xpress.c'),
  'dependencies': [dotnet_expectations, libarchive],
  'plugins': ['etl', 'iid-spike'],
}
