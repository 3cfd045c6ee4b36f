"""Engines take ids and give hypotheses. No tensor leaves this package, and no text enters it."""
