plugins += {
  'name': 'trace-dat',
  'sources': files('buffer.c', 'compression.c', 'headers.c', 'index.c', 'printk.c', 'recording.c', 'trace-dat.c'),
  'dependencies': [common_ftrace, common_parse, libzstd, zlib],
}
tests += {
  'name': 'trace-dat',
  'sources': files('test-trace-dat.c'),
  'plugins': ['trace-dat', 'tracefs', 'perf'],
}
tests += {'name': 'printk', 'sources': files('test-printk.c', 'printk.c'), 'dependencies': [common_tracepoints]}
