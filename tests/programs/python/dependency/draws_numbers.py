import random

TOKEN = random.choices(range(10), k=30)
