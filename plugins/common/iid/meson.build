common_iid = declare_dependency(
  link_with: static_library('iid', 'detector.c', 'history.c', dependencies: plugin_base),
)
