plugins += {
  'name': 'folded',
  'sources': files('folded.c'),
  'dependencies': [common_output, common_profile],
}
