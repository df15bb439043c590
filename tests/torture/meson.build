# The two builds compute the same, with their code at different places.
foreach build, level : {'1': '-O2', '2': '-O0'}
  flags = [level, '-DBUILD=' + build, '-fno-omit-frame-pointer']
  workloads += {'name': 'ordeals-' + build, 'sources': files('workloads/ordeals.c'), 'args': flags}
  workloads += {
    'name': 'ordeals-part-' + build,
    'sources': files('workloads/part.cpp'),
    'type': 'shared_module',
    'args': flags + ['-fvisibility=default'],
  }
endforeach
if libdw.found() and capstone.found()
  tests += {
    'name': 'torture',
    'sources': files('test-torture.c'),
    'plugins': ['perf', 'tracefs', 'latency'],
  }
endif
