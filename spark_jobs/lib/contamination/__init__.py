"""The items of evaluation benchmarks, as a recipe names them."""
