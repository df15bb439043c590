executable('shop', 'shop.c', override_options: ['b_sanitize=none', 'optimization=2', 'debug=true'])
