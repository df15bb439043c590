plugins += {'name': 'alert', 'sources': files('alert.c'), 'dependencies': [common_output]}
