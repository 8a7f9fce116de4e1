"""Runs a map. A state is a matrix of concepts x batch, and every kind of study is a batch."""
