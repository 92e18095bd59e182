theme: light
keys: {zoom: Z}
prices: [{model: house, input: 0.5, output: 2, since: 2026-01-31}]
capture: {max_days: 7}
