report_assets = custom_target(
  input: files(
    'page/call-tree.js',
    'page/findings.js',
    'page/flame.js',
    'page/io-plot.js',
    'page/io.css',
    'page/io.js',
    'page/metrics.js',
    'page/profile.js',
    'page/recording.js',
    'page/report.css',
    'page/report.js',
    'page/state.js',
    'page/tables.js',
    'page/threads.js',
    'page/timeline.js',
    'page/waterfall.js',
  ),
  output: 'report_assets.c',
  kwargs: html_embed,
)

plugins += {
  'name': 'report',
  'sources': [
    files(
      'findings.c',
      'io.c',
      'metrics.c',
      'profile.c',
      'report.c',
      'samples.c',
      'series.c',
      'tables.c',
      'threads.c',
    ),
    report_assets,
  ],
  'dependencies': [common_html, common_profile],
}
tests += {
  'name': 'report',
  'sources': files('test-report.c'),
  'plugins': ['report', 'perf', 'exec', 'table', 'threshold', 'spans', 'regression', 'alert'],
}
tests += {
  'name': 'io-view',
  'sources': files('test-io-view.c'),
  'plugins': ['report', 'libiotrace', 'io-merge', 'threshold'],
}
workloads += {'name': 'phases', 'sources': files('workloads/phases.c')}
workloads += {'name': 'tangle', 'sources': files('workloads/tangle.c'), 'args': ['-fno-omit-frame-pointer']}
