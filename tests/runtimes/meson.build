# Real runtimes, from scripts/install-runtimes. The suites share their workloads.
if libdw.found()
  tests += {'name': 'hotspot', 'sources': files('driver.c', 'test-hotspot.c'), 'plugins': ['perf', 'folded']}
  tests += {'name': 'dotnet-stacks', 'sources': files('driver.c', 'test-dotnet.c'), 'plugins': ['perf', 'folded']}
  tests += {'name': 'gc', 'sources': files('driver.c', 'test-gc.c'), 'plugins': ['gc', 'perf', 'eventpipe']}
endif
tests += {
  'name': 'dotnet-events',
  'sources': files('driver.c', 'test-dotnet-events.c'),
  'dependencies': [dotnet],
  'plugins': ['eventpipe'],
}
