plugins += {
  'name': 'webhook',
  'sources': files('alertmanager.c', 'destination.c', 'json.c', 'notes.c', 'outbox.c', 'slack.c', 'webhook.c'),
  'dependencies': [common_http, common_output],
}
tests += {
  'name': 'webhook',
  'sources': files('../influx/tests/servers.c', 'test-webhook.c'),
  'dependencies': [libmicrohttpd],
  'plugins': ['webhook', 'exec', 'table'],
}
