if is_disabler(common_bpf)
  perf_offload = declare_dependency(sources: files('absent.c'))
  subdir_done()
endif

perf_offload = declare_dependency(
  sources: files(
    'capture.c',
    'code.c',
    'condition.c',
    'counting.c',
    'demand.c',
    'explain.c',
    'fetch.c',
    'layouts.c',
    'maps.c',
    'offload.c',
    'open-calls.c',
    'pairings.c',
    'programs.c',
    'registers.c',
    'samples.c',
    'sinks.c',
    'sites.c',
    'tallies.c',
    'unread.c',
    'view.c',
  ),
  dependencies: common_bpf,
)

workloads += {'name': 'mixer', 'sources': files('workloads/mixer.c')}
workloads += {
  'name': 'by-hand',
  'sources': [files('workloads/by-hand.c'), bpf_images.process('workloads/by-hand.bpf.c')],
  'dependencies': [libbpf, plugin_base.partial_dependency(includes: true, compile_args: true)],
}
foreach name, source : {'bpf': 'test-offload.c', 'bpf-same': 'test-same.c', 'bpf-postgres': 'test-postgres.c'}
  tests += {
    'name': name,
    'sources': files(source),
    'dependencies': [libbpf, libdw, capstone], # The last two are for probes.
    'plugins': ['perf', 'threshold', 'latency', 'window', 'stack'],
  }
endforeach
