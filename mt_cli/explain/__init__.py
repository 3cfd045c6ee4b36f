"""One sentence, traced through the real model. Start at `explanation.py`."""
