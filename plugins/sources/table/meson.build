plugins += {
  'name': 'table',
  'sources': files(
    'clock.c',
    'columns.c',
    'layout.c',
    'reader.c',
    'records.c',
    'survey.c',
    'table.c',
    'values.c',
  ),
  'dependencies': [common_output, common_parse_csv, common_parse_json],
}
tests += {
  'name': 'table',
  'sources': files('test-table.c'),
  'plugins': ['alert', 'json', 'table', 'threshold', 'window'],
}
