"""Training. `train.py` sets a run up, `loop.py` drives it, and `step.py` is one update."""
