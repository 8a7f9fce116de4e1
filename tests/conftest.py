from hypothesis import HealthCheck, settings

# For a longer hunt: pytest --hypothesis-profile=thorough
settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.register_profile("thorough", settings.get_profile("quick"), derandomize=False, max_examples=500)
settings.load_profile("quick")
