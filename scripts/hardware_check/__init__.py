"""The parts of scripts/hardware-check. They use only the standard library of Python 3.8."""
