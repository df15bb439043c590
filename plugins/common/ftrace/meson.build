common_ftrace = declare_dependency(
  link_with: static_library(
    'ftrace',
    files('batch.c', 'ftrace.c', 'page.c', 'trim.c'),
    dependencies: [plugin_base, symbols, common_threads, common_tracepoints],
    pic: true,
  ),
  dependencies: [symbols, common_threads, common_tracepoints],
)
