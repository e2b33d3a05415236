"""Checks of deployed hosts, on Testinfra. Run them with `ocrfleet verify`, or `pytest --pyargs ocrfleet.verification`.

Nothing here runs the program that deploys use on hosts, so a fault in its probe cannot hide from both.
"""
