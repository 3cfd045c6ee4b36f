"""`mt serve`: one `Translator` behind LibreTranslate's API, and a page."""
