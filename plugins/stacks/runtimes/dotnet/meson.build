dotnet_unwind_sources = files('unwind-table.c')
runtimes += {
  'name': 'dotnet',
  'sources': files('dotnet.c', 'images.c', 'listener.c') + dotnet_unwind_sources,
  'dependencies': [dotnet],
}
