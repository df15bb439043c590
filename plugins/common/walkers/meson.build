walkers_sources = files(
  'backlog.c',
  'functions.c',
  'namer.c',
  'python-lines.c',
  'inspector.c',
  'v8-inlining.c',
  'v8-scripts.c',
  'walkers.c',
)
walkers_needs = [symbols]
if common_bpf.found() and host_machine.cpu_family() == 'x86_64'
  walkers_sources += [files('kernel.c'), bpf_images.process('gates.bpf.c', 'walkers.bpf.c')]
  walkers_needs += common_bpf
else
  walkers_sources += files('kernel-absent.c')
endif
common_walkers = declare_dependency(
  link_with: static_library('walkers', walkers_sources, dependencies: [plugin_base, walkers_needs], pic: true),
  dependencies: walkers_needs,
)

# For the providers of frames.
walkers_provider = declare_dependency(
  link_with: static_library('walkers-provider', 'provider.c', dependencies: plugin_base, pic: true),
)

tests += {'name': 'walks', 'sources': files('tests/test-backlog.c'), 'dependencies': [plugin_base, common_walkers]}
workloads += {'name': 'embedder', 'sources': files('tests/embedder.c')}
tests += {
  'name': 'interpreters',
  'sources': files('tests/test-interpreters.c'),
  'dependencies': [libdw, libbpf],
  'plugins': ['perf', 'latency', 'threshold', 'stack', 'stop', 'why'],
}
