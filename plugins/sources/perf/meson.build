plugins += {
  'name': 'perf',
  'sources': files('attachment.c', 'attr.c', 'events.c', 'perf.c', 'plan.c', 'profile.c', 'ring.c', 'session.c'),
  'dependencies': [common_probes, common_perf],
}
workloads += {'name': 'writer', 'sources': files('workloads/writer.c'), 'args': ['-fomit-frame-pointer']}
tests += {
  'name': 'perf',
  'sources': files('test-perf.c'),
  'dependencies': [libdw], # It checks the names in stacks.
  'plugins': ['perf', 'threshold', 'stack'],
}
