"""`mt eval`: `analysis.py` collects the outputs and scores them, and `report.py` prints the results."""
