"""The Python that runs the tests. tests/frameworks/test_python_lines.py covers the other releases."""

import sys

from support.reports import check_frames


def test_frames_agree_with_pythons_own():
    check_frames(sys.executable)
