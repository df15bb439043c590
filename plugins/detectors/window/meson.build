plugins += {'name': 'window', 'sources': files('aggregate.c', 'quantiles.c', 'window.c')}
