"""Scenarios: ready-made set-ups of the crew. This package only loads and checks them."""
