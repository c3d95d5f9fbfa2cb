"""Recipes, blocks, shards, and the table file made of them."""
