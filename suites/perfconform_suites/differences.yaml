format: 1
differences: []
