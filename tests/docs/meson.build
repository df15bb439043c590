workloads += {'name': 'server', 'sources': files('server.c')}
tests += {
  'name': 'docs',
  'slow': true,
  'sources': files('test-docs.c', '../../plugins/actions/influx/tests/servers.c'),
  'plugins': ['etl', 'influx', 'prometheus', 'webhook', 'libiotrace', 'relational', 'spans', 'table', 'trace-dat'],
}
workloads += {'name': 'quiz', 'sources': files('quiz.c')}
tests += {
  'name': 'from-bpftrace',
  'sources': files('test-from-bpftrace.c'),
  'dependencies': [libdw], # It checks the names in stacks.
  'plugins': ['io-syscalls', 'kernel', 'latency', 'perf', 'top', 'window', 'window-join'],
}
