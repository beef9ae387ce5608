"""Compare backends: on models, on generated cases and in campaigns."""
