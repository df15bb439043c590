plugins += {
  'name': 'etl',
  'sources': files('buffers.c', 'etl.c', 'log.c', 'processes.c', 'records.c', 'unpack.c', 'xpress.c'),
  'dependencies': [dotnet, libarchive],
}
