plugins += {
  'name': 'prometheus',
  'sources': files('exposition.c', 'health.c', 'listener.c', 'prometheus.c', 'series.c', 'server.c'),
  'dependencies': [common_output, libmicrohttpd, libm],
}
tests += {
  'name': 'prometheus',
  'sources': files('../influx/tests/servers.c', 'test-prometheus.c'),
  'plugins': ['prometheus', 'exec'],
}
