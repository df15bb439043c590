common_windows = declare_dependency(
  link_with: static_library('windows', 'keys.c', dependencies: plugin_base),
)
