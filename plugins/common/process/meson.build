common_process = declare_dependency(
  link_with: static_library('process', ['child.c', 'keeper.c'], dependencies: plugin_base),
)
