symbols = declare_dependency(
  link_with: static_library('symbols', files('arch.c'), dependencies: plugin_base, pic: true),
)
