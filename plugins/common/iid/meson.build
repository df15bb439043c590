common_iid = declare_dependency(
  link_with: static_library('iid', 'detector.c', 'history.c', dependencies: plugin_base),
)
tests += {
  'name': 'iid',
  'sources': files('test-iid.c'),
  'plugins': ['alert', 'iid-change', 'iid-spike', 'json', 'table'],
  'dependencies': [common_iid],
}
workloads += {
  'name': 'iid-race',
  'sources': files('history.c', 'iid-race.c'),
  'dependencies': [plugin_base.partial_dependency(includes: true), glib, libm],
}
