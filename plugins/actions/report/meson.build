report_assets = custom_target(
  input: files(
    'page/call-tree.js',
    'page/comparison.js',
    'page/controls.js',
    'page/findings.js',
    'page/flame-diff.js',
    'page/flame.js',
    'page/function.js',
    'page/groups.js',
    'page/hottest.js',
    'page/io-plot.js',
    'page/io.css',
    'page/io.js',
    'page/lanes.js',
    'page/metrics.js',
    'page/names.js',
    'page/places.js',
    'page/profile.js',
    'page/rankings.js',
    'page/recording.js',
    'page/report.css',
    'page/report.js',
    'page/source.js',
    'page/state.js',
    'page/tables.js',
    'page/threads.js',
    'page/timeline.js',
    'page/waterfall.css',
    'page/waterfall.js',
  ),
  output: 'report_assets.c',
  kwargs: html_embed,
)

report_needs = [common_html, common_profile]
report_collector = declare_dependency(
  link_with: static_library(
    'report-collector',
    files(
      'collector.c',
      'findings.c',
      'io.c',
      'listings.c',
      'metrics.c',
      'places.c',
      'profile.c',
      'rankings.c',
      'samples.c',
      'tables.c',
      'threads.c',
    ),
    report_assets,
    dependencies: [plugin_base, report_needs],
    pic: true,
  ),
  dependencies: report_needs,
)

plugins += {'name': 'report', 'sources': files('report.c'), 'dependencies': [report_collector]}
tests += {
  'name': 'report',
  'sources': files('test-report.c'),
  'plugins': ['report', 'perf', 'exec', 'table', 'threshold', 'spans', 'regression', 'alert'],
}
tests += {
  'name': 'pages',
  'sources': files('test-pages.c'),
  'plugins': ['report', 'chart', 'perf', 'exec', 'table', 'threshold', 'spans', 'regression', 'alert', 'libiotrace', 'io-merge'],
}
tests += {
  'name': 'io-view',
  'sources': files('test-io-view.c'),
  'plugins': ['report', 'libiotrace', 'io-merge', 'threshold'],
}
tests += {
  'name': 'rankings',
  'sources': files('test-rankings.c'),
  'plugins': ['report', 'table', 'threshold', 'window'],
}
tests += {
  'name': 'flames',
  'sources': files('test-flames.c'),
  'plugins': ['report', 'perf', 'perf-data', 'table', 'threshold', 'diff', 'stack'],
}
workloads += {
  'name': 'namesakes',
  'sources': files('workloads/namesakes.cpp', 'workloads/namesakes-other.cpp'),
  'args': ['-fno-optimize-sibling-calls'],
}
workloads += {'name': 'phases', 'sources': files('workloads/phases.c')}
workloads += {'name': 'tangle', 'sources': files('workloads/tangle.c'), 'args': ['-fno-omit-frame-pointer']}
