"""The web app: pages for people, over the same service and access checks as the API."""
