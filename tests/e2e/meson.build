# Tests of the core, and of plugins together.
foreach name : ['numbers', 'observer']
  shared_module(name, name + '.c', name_prefix: '', dependencies: sdk)
endforeach

foreach name : ['rules', 'pipelines', 'engine']
  tests += {'name': name, 'sources': files('test-@0@.c'.format(name))}
endforeach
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
