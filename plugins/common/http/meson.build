common_http = declare_dependency(
  link_with: static_library('http', ['back-off.c', 'http.c'], dependencies: [plugin_base, libcurl]),
  dependencies: [libcurl],
)

workloads += {'name': 'http-mock', 'sources': files('mock.c'), 'dependencies': [libmicrohttpd]}
