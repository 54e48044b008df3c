"""What takes the place of a module or a function that a cell lacks. Each is right where it answers, or raises."""
