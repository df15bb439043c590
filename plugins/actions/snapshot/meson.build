plugins += {
  'name': 'snapshot',
  'sources': files(
    'findings.c',
    'folder.c',
    'formats.c',
    'journal.c',
    'page.c',
    'profile.c',
    'recording.c',
    'records.c',
    'snapshot.c',
  ),
  'dependencies': [report_collector, common_timeline],
}
tests += {
  'name': 'snapshot',
  'sources': files('test-snapshot.c'),
  'dependencies': [libdw], # It checks the names in stacks.
  'plugins': ['snapshot', 'why', 'perf', 'perf-data', 'alert', 'table', 'latency', 'threshold', 'window', 'folded'],
}
