plugins += {
  'name': 'top',
  'sources': files('layout.c', 'screen.c', 'sparklines.c', 'top.c'),
  'dependencies': [common_output],
}
top_needs = ['alert', 'json', 'table', 'threshold', 'top', 'window']
tests += {'name': 'top', 'sources': files('test-top.c'), 'plugins': top_needs}
tests += {'name': 'top-terminal', 'sources': files('test-terminal.c'), 'plugins': top_needs}
