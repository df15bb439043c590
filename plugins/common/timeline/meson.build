common_timeline = declare_dependency(
  link_with: static_library('timeline', 'calls.c', 'events.c', 'history.c', dependencies: plugin_base, pic: true),
)
