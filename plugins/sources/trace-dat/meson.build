plugins += {
  'name': 'trace-dat',
  'sources': files('recording.c', 'storage.c', 'trace-dat.c'),
  'dependencies': [common_ftrace, libtracecmd, libtraceevent],
}
tests += {
  'name': 'trace-dat',
  'sources': files('test-trace-dat.c'),
  'plugins': ['trace-dat', 'tracefs', 'perf'],
}
