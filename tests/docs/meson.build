workloads += {'name': 'server', 'sources': files('server.c')}
tests += {
  'name': 'docs',
  'sources': files('test-docs.c', '../../plugins/actions/influx/tests/servers.c'),
  'plugins': ['etl', 'influx', 'libiotrace', 'relational', 'spans', 'table', 'trace-dat'],
}
