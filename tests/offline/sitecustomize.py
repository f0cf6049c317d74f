"""Refuses to look up any host but this one. Python imports it at the start of each process of the tests."""

import sys


def refuse_other_hosts(event, arguments):
    if event == "socket.getaddrinfo" and arguments[0] not in (None, "", "localhost", "127.0.0.1", "::1"):
        raise OSError(f"The tests are offline, so {arguments[0]} cannot be reached.")


sys.addaudithook(refuse_other_hosts)
