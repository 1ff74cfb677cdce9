"""`kgbench serve`: the review page and its JSON API. Only that command imports it."""
