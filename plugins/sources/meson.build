# One folder for each plugin.
subdir('exec')
