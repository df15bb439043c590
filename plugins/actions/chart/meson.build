plugins += {
  'name': 'chart',
  'sources': [
    files('chart.c', 'selection.c'),
    custom_target(input: 'chart.js', output: 'chart_assets.c', kwargs: html_embed),
  ],
  'dependencies': [common_html],
}
tests += {
  'name': 'chart',
  'sources': files('test-chart.c'),
  'plugins': ['chart', 'table', 'threshold', 'window'],
}
