plugins += {
  'name': 'io-syscalls',
  'sources': files('files.c', 'io-syscalls.c', 'syscalls.c'),
  'dependencies': [common_io],
}
