plugins += {
  'name': 'chart',
  'sources': [
    files('chart.c'),
    custom_target(input: 'chart.js', output: 'chart_assets.c', kwargs: html_embed),
  ],
  'dependencies': [common_html],
}
