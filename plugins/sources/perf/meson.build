subdir('offload')

if is_disabler(common_bpf)
  perf_recorder = declare_dependency(sources: files('recorder-absent.c'))
else
  perf_recorder = declare_dependency(
    sources: [files('recorder.c'), bpf_images.process('timeline.bpf.c')],
    dependencies: common_bpf,
  )
endif

plugins += {
  'name': 'perf',
  'sources': files(
    'attachment.c',
    'attr.c',
    'blocked.c',
    'events.c',
    'following.c',
    'layer.c',
    'live.c',
    'lookout.c',
    'needs.c',
    'perf.c',
    'plan.c',
    'pointees.c',
    'profile.c',
    'raw-calls.c',
    'refusal.c',
    'ring.c',
    'roster.c',
    'session.c',
    'timeline.c',
    'twins.c',
    'walking.c',
  ),
  'dependencies': [common_probes, common_walkers, common_target_set, common_perf, perf_offload, perf_recorder],
}
workloads += {'name': 'writer', 'sources': files('workloads/writer.c'), 'args': ['-fomit-frame-pointer']}
tests += {
  'name': 'perf',
  'sources': files('test-perf.c'),
  'dependencies': [libdw], # It checks the names in stacks.
  'plugins': ['perf', 'threshold', 'stack'],
}
workloads += {'name': 'partners', 'sources': files('workloads/partners.c')}
tests += {
  'name': 'perf-tasks',
  'sources': files('test-tasks.c'),
  'plugins': ['perf', 'perf-data', 'threshold', 'latency', 'report', 'stack', 'window'],
}
foreach kind, flags : {'': ['-fomit-frame-pointer'], '-framed': ['-fno-omit-frame-pointer'], '-plain': ['-O0']}
  workloads += {'name': 'stuck' + kind, 'sources': files('workloads/stuck.c'), 'args': flags}
endforeach
tests += {
  'name': 'perf-blocked',
  'sources': files('test-blocked.c'),
  'dependencies': [libdw], # It checks the names in stacks.
  'plugins': ['perf', 'latency', 'threshold', 'stack'],
}
workloads += {'name': 'crowd', 'sources': files('workloads/crowd.c')}
tests += {
  'name': 'following',
  'sources': files('test-following.c'),
  'plugins': ['exec', 'perf', 'kernel', 'stop', 'threshold', 'window'],
}
