runtimes += {'name': 'v8', 'sources': files('layout.c', 'v8.c'), 'dependencies': [walkers_provider]}
