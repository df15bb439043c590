plugins += {
  'name': 'table',
  'sources': files(
    'clock.c',
    'columns.c',
    'heading.c',
    'layout.c',
    'pass.c',
    'reader.c',
    'records.c',
    'report.c',
    'sections.c',
    'survey.c',
    'table.c',
    'timing.c',
    'values.c',
  ),
  'dependencies': [common_output, common_parse_csv, common_parse_json],
}
tests += {
  'name': 'table',
  'sources': files('test-table.c'),
  'plugins': ['alert', 'json', 'table', 'threshold', 'window'],
}
tests += {
  'name': 'table-exports',
  'sources': files('test-exports.c'),
  'plugins': ['json', 'table', 'threshold', 'window'],
}
