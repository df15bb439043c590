plugins += {'name': 'threshold', 'sources': files('threshold.c')}
