hotspot_sources = files(
  'code-cache.c',
  'frames.c',
  'hotspot.c',
  'methods.c',
  'scopes.c',
  'unloads.c',
  'vm.c',
  'x86-64.c',
)
runtimes += {'name': 'hotspot', 'sources': hotspot_sources}
