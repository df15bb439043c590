common_output = declare_dependency(
  link_with: static_library(
    'output',
    [
      'console.c',
      'file.c',
      'finding-text.c',
      'finding.c',
      'frames.c',
      'histogram.c',
      'json.c',
      'labels.c',
      'printout.c',
      'ranked-table.c',
      'ranking.c',
      'records.c',
      'repeats.c',
      'waterfall.c',
    ],
    dependencies: plugin_base,
  ),
)
tests += {
  'name': 'output',
  'sources': files('test-output.c'),
  'plugins': ['chart', 'exec', 'folded', 'influx', 'json', 'perfetto', 'report', 'table', 'threshold'],
}
