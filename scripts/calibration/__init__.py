"""The parts of scan_calibration.py: its mocks, their full fits, and their linearised fits."""
