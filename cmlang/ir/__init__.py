"""The checked model, as frozen data. Equality ignores where a fact was written."""
