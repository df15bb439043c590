configure_file(
  input: 'pavcore@.service.in',
  output: 'pavcore@.service',
  configuration: {'bindir': get_option('prefix') / get_option('bindir')},
  install_dir: 'lib/systemd/system',
)

workloads += {'name': 'daemon', 'sources': files('daemon.c'), 'args': ['-fno-omit-frame-pointer']}
tests += {
  'name': 'service',
  'sources': files('../plugins/actions/influx/tests/servers.c', 'test-service.c'),
  'plugins': ['influx', 'prometheus', 'webhook', 'exec', 'perf', 'threshold', 'json', 'alert'],
}
