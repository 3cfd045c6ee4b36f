"""Self-contained HTML pages. A page's template lies beside the code that fills it, and extends `base.html`."""
