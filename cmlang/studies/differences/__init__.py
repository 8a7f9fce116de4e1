"""How two models differ: in their facts, and in their results."""
