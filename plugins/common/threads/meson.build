common_threads = declare_dependency(
  link_with: static_library('threads', 'threads.c', dependencies: plugin_base, pic: true),
  dependencies: symbols,
)
