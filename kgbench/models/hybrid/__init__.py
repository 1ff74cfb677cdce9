"""The hybrid: embeddings, rules and text propose answers, and boosted trees order them. See docs/hybrid.md."""
