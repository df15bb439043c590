plugins += {'name': 'stop', 'sources': files('stop.c')}
