common_output = declare_dependency(
  link_with: static_library('output', 'file.c', 'json.c', dependencies: plugin_base),
)
