runtimes += {'name': 'python', 'sources': files('layout.c', 'python.c'), 'dependencies': [walkers_provider]}
