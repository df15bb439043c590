generate_sources = files('completion.c', 'main.c', 'man.c', 'schema.c')
