plugins += {'name': 'stack', 'sources': files('stack.c'), 'dependencies': [common_output]}
