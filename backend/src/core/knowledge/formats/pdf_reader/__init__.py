"""What runs in the process of `pdf_program.py`, which imports this package by its own name.

So nothing here imports from outside it.
"""
