dotnet = declare_dependency(
  link_with: static_library(
    'dotnet',
    'catalog.c',
    'emitter.c',
    'methods.c',
    'pause.c',
    'payload.c',
    'process.c',
    'runtime-events.c',
    'spool.c',
    'timeline.c',
    dependencies: plugin_base,
    pic: true,
  ),
)

dotnet_expectations = declare_dependency(sources: 'expectations.c', dependencies: dotnet)
