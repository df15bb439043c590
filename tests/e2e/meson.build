# Tests of the core, and of plugins together.
