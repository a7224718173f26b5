"""Reading many records at once with numpy, and sorting them by time in bounded memory."""
