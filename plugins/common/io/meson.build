# Follows files and offsets through I/O calls, and makes the `io:FUNCTION` events of them.
common_io = declare_dependency(
  link_with: static_library('io', 'event.c', 'handles.c', 'tracker.c', dependencies: plugin_base),
  dependencies: common_kernel,
)
