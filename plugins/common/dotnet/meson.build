dotnet = declare_dependency(
  link_with: static_library(
    'dotnet',
    'catalog.c',
    'emitter.c',
    'eventpipe/blocks.c',
    'eventpipe/endpoint.c',
    'eventpipe/ipc.c',
    'eventpipe/metadata.c',
    'eventpipe/nettrace.c',
    'eventpipe/procfs.c',
    'eventpipe/rundown.c',
    'eventpipe/trace.c',
    'methods.c',
    'pause.c',
    'payload.c',
    'process.c',
    'runtime-events.c',
    'timeline.c',
    dependencies: plugin_base,
    pic: true,
  ),
  dependencies: common_parse,
)

dotnet_expectations = declare_dependency(sources: 'expectations.c', dependencies: dotnet)
