"""The measurements. Each module has a `main`, which `python3 bench SUITE` runs."""
