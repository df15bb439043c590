common_output = declare_dependency(
  link_with: static_library(
    'output',
    ['console.c', 'file.c', 'finding.c', 'json.c', 'page.c', 'repeats.c', 'waterfall.c'],
    dependencies: plugin_base,
  ),
)
tests += {
  'name': 'output',
  'sources': files('test-output.c'),
  'plugins': ['chart', 'folded', 'influx', 'json', 'perfetto', 'report', 'table', 'threshold'],
}
