import subprocess
import sys

import pytest


def test_no_process_of_the_tests_can_look_up_another_host():
    # This raises the event of a look-up without making one.
    attempt = "import sys; sys.audit('socket.getaddrinfo', 'elsewhere', 80, 0, 0, 0)"
    with pytest.raises(OSError, match="offline"):
        exec(attempt)
    assert b"offline" in subprocess.run([sys.executable, "-c", attempt], capture_output=True).stderr
