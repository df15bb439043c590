plugins += {
  'name': 'io-merge',
  'sources': files('accesses.c', 'hosts.c', 'io-merge.c', 'pair.c', 'savings.c', 'verdict.c'),
  'dependencies': [common_io],
}
tests += {'name': 'io-merge', 'sources': files('test-io-merge.c'), 'plugins': ['io-merge', 'libiotrace']}
