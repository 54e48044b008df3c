from reads_variable import MODE

LABEL = f"mode {MODE}"
