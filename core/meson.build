core_main = files('main.c')
core = declare_dependency(dependencies: [sdk, glib])
