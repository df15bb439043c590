plugins += {'name': 'gc', 'sources': files('collectors.c', 'gc.c'), 'dependencies': [common_probes, libdw]}
