plugins += {'name': 'json', 'sources': files('json.c'), 'dependencies': [common_output]}
