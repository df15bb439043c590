plugins += {
  'name': 'influx',
  'sources': files(
    'client.c',
    'endpoint.c',
    'influx.c',
    'outbox.c',
    'points.c',
    'protocol.c',
    'stamps.c',
  ),
  'dependencies': [common_output, libcurl, libdeflate, libm],
}

if libcurl.found()
  install_subdir('dashboards', install_dir: data_dir)
endif

# Only the tests' mock server needs it.
libmicrohttpd = dependency('libmicrohttpd', required: false, disabler: true)
workloads += {
  'name': 'influx-mock',
  'sources': files('tests/mock.c'),
  'dependencies': [libmicrohttpd],
}
tests += {
  'name': 'influx',
  'sources': files('protocol.c', 'stamps.c', 'tests/servers.c', 'tests/test-points.c'),
  'dependencies': [common_output, libm],
  'plugins': ['influx', 'exec', 'table', 'threshold', 'json'],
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
