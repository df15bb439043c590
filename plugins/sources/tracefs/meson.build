plugins += {
  'name': 'tracefs',
  'sources': files('buffer.c', 'events.c', 'instance.c', 'janitor.c', 'mappings.c', 'tracefs.c'),
  'dependencies': [common_ftrace, common_perf, common_probes],
}
workloads += {
  'name': 'writer-framed',
  'sources': files('../perf/workloads/writer.c'),
  'args': ['-fno-omit-frame-pointer'],
}
if libdw.found() and capstone.found()
  tests += {
    'name': 'tracefs',
    'sources': files('test-tracefs.c'),
    'plugins': ['tracefs', 'perf', 'latency'],
  }
endif
