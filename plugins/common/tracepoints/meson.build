common_tracepoints = declare_dependency(
  link_with: static_library(
    'tracepoints',
    files(
      'calls.c',
      'context.c',
      'declare.c',
      'decode.c',
      'filter.c',
      'format.c',
      'print-format.c',
      'texts.c',
      'tracefs.c',
    ),
    dependencies: [plugin_base, common_kernel, libm],
    pic: true,
  ),
  dependencies: [common_kernel, libm],
)
tests += {
  'name': 'tracepoints',
  'sources': files('test-tracepoints.c'),
  'dependencies': [common_tracepoints],
}
