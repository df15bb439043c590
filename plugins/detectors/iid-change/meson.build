plugins += {
  'name': 'iid-change',
  'sources': files('iid-change.c', 'martingale.c'),
  'dependencies': [common_iid],
}
