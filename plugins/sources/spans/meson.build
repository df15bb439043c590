plugins += {
  'name': 'spans',
  'sources': files('chrome.c', 'dump.c', 'event.c', 'recording.c', 'run.c', 'spans.c'),
  'dependencies': [common_output, common_parse_json],
}
tests += {'name': 'spans', 'sources': files('test-spans.c'), 'plugins': ['spans']}
