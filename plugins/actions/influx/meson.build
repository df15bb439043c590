plugins += {
  'name': 'influx',
  'sources': files(
    'client.c',
    'endpoint.c',
    'influx.c',
    'key-tags.c',
    'outbox.c',
    'points.c',
    'protocol.c',
    'stamps.c',
  ),
  'dependencies': [common_http, common_output, libdeflate, libm],
}

if libcurl.found()
  install_subdir('dashboards', install_dir: data_dir)
endif

tests += {
  'name': 'influx',
  'sources': files('protocol.c', 'stamps.c', 'tests/servers.c', 'tests/test-points.c'),
  'dependencies': [common_output, libm],
  'plugins': ['influx', 'exec', 'table', 'threshold', 'json', 'window'],
}
tests += {
  'name': 'influx-delivery',
  'sources': files('tests/servers.c', 'tests/test-delivery.c'),
  'dependencies': [libmicrohttpd],
  'plugins': ['influx', 'exec', 'table', 'threshold', 'json'],
}
tests += {
  'name': 'influx-dashboards',
  'sources': files('tests/servers.c', 'tests/test-dashboards.c'),
  'plugins': ['influx', 'exec', 'threshold', 'libiotrace', 'io-merge'],
}
