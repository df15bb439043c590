# Tests of the core, and of plugins together.
foreach name : ['annotator', 'numbers', 'observer']
  shared_module(name, name + '.c', name_prefix: '', dependencies: [sdk, glib])
endforeach

foreach name : ['rules', 'queries', 'layers', 'pipelines', 'engine']
  tests += {'name': name, 'sources': files('test-@0@.c'.format(name))}
endforeach
tests += {'name': 'findings', 'sources': files('test-findings.c'), 'plugins': ['exec', 'table']}
tests += {'name': 'reload', 'sources': files('test-reload.c'), 'plugins': ['exec', 'perf', 'tracefs']}
tests += {'name': 'demo', 'sources': files('test-demo.c'), 'plugins': ['perf'], 'dependencies': [libdw], 'parallel': false}
tests += {
  'name': 'faults',
  'sources': files('test-faults.c'),
  'plugins': ['perf', 'tracefs', 'latency'],
  'dependencies': [libdw, capstone],
}
tests += {
  'name': 'hostile-input',
  'sources': files('test-hostile-input.c'),
  'plugins': ['etl', 'eventpipe', 'exec', 'influx', 'libiotrace', 'perf', 'perf-data', 'spans', 'table', 'tracefs'],
}
tests += {
  'name': 'privilege',
  'sources': files('test-privilege.c'),
  'plugins': ['exec', 'perf', 'spans'],
}
tests += {'name': 'target', 'sources': files('test-target.c'), 'plugins': ['perf'], 'dependencies': [libdw, capstone]}
workloads += {'name': 'leaderless', 'sources': files('leaderless.c'), 'dependencies': [threads]}
if get_option('b_sanitize') == 'none'
  tests += {'name': 'memory', 'sources': files('test-memory.c'), 'plugins': ['table']}
endif
if libarchive.found()
  tests += {'name': 'recordings', 'sources': files('test-recordings.c'), 'plugins': ['perf-data', 'table', 'trace-dat']}
endif
