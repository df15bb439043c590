common_tracepoints = declare_dependency(
  link_with: static_library(
    'tracepoints',
    files('decode.c', 'filter.c', 'format.c', 'tracefs.c'),
    dependencies: [plugin_base, libm],
    pic: true,
  ),
  dependencies: libm,
)
tests += {
  'name': 'tracepoints',
  'sources': files('test-tracepoints.c'),
  'dependencies': [common_tracepoints],
}
