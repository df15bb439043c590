# Lines, numbers and dates. JSON and CSV come apart, because each needs a library.
common_parse = declare_dependency(
  link_with: static_library('parse', ['amount.c', 'date.c', 'inbox.c', 'lines.c', 'number.c', 'spool.c'], dependencies: plugin_base),
)
common_parse_json = declare_dependency(
  link_with: static_library('parse-json', 'json.c', dependencies: [plugin_base, common_parse, jsmn]),
  dependencies: common_parse,
)
common_parse_csv = declare_dependency(
  link_with: static_library('parse-csv', 'cells.c', dependencies: [plugin_base, libcsv]),
  dependencies: common_parse,
)

tests += {
  'name': 'parse',
  'sources': files('test-parse.c'),
  'dependencies': [common_parse_csv, common_parse_json],
}
