plugins += {
  'name': 'perfetto',
  'sources': files('perfetto.c', 'trace.c'),
  'dependencies': [common_output, common_profile],
}
