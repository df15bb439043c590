install_data(
  'pavcore/__init__.py',
  'pavcore/_family.py',
  'pavcore/_record.py',
  'pavcore/_session.py',
  'pavcore/py.typed',
  install_dir: get_option('python_dir') / 'pavcore',
)
tests += {'name': 'span-python', 'sources': files('test-python.c'), 'plugins': ['spans']}
