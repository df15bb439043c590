plugins += {
  'name': 'why',
  'sources': files('account.c', 'causes.c', 'json.c', 'reasons.c', 'why.c', 'words.c'),
  'dependencies': [common_output, common_timeline],
}
workloads += {'name': 'stalls', 'sources': files('workloads/stalls.c'), 'args': ['-fomit-frame-pointer', '-fno-optimize-sibling-calls']}
tests += {
  'name': 'why',
  'sources': files('test-why.c'),
  'dependencies': [libdw, common_bpf], # It checks the names in stacks, with BPF and without.
  'plugins': ['why', 'perf', 'perf-data', 'latency', 'threshold', 'window', 'table', 'stop'],
}
