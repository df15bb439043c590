plugins += {'name': 'hotspots', 'sources': files('hotspots.c'), 'dependencies': [common_output, common_profile]}
tests += {'name': 'hotspots', 'sources': files('test-hotspots.c'), 'plugins': ['hotspots', 'perf', 'perf-data']}
