"""Questions put to a checked model: pruning, scenarios, plans and expectations."""
