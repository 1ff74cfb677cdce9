"""Suggestions and decisions for other tools, under the user's own ids."""
