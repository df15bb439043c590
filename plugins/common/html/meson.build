# Pass these to custom_target(), with the modules and style sheets as `input`. The C array of
# struct html_asset is named after the `output`.
html_embed = {'command': [find_program('embed'), '@OUTPUT@', '@INPUT@']}

common_html = declare_dependency(
  dependencies: common_output,
  link_with: static_library(
    'html',
    'data.c',
    'page.c',
    'series.c',
    custom_target(
      input: [
        'brush.js',
        'clock.js',
        'dom.js',
        'finding.js',
        'format.js',
        'histogram.js',
        'notes.js',
        'page.css',
        'plot.js',
        'scale.js',
      ],
      output: 'html_shared_assets.c',
      kwargs: html_embed,
    ),
    dependencies: [plugin_base, common_output],
  ),
)
