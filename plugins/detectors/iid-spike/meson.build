plugins += {'name': 'iid-spike', 'sources': files('iid-spike.c'), 'dependencies': [common_iid]}
