"""Goals: from conditions and levers to the cheapest plan, replayed."""
