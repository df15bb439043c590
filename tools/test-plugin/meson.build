test_plugin_sources = files('callbacks.c', 'description.c', 'main.c', 'partners.c', 'services.c')
