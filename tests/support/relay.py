"""A TCP relay on loopback, whose connections can be cut or stalled."""

import socket
import threading
from contextlib import suppress

from muster_proto.amqp.broker import split_address


class Relay:
    def __init__(self, target):
        self._target = split_address(target)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.address = f"127.0.0.1:{self.port}"
        self._pairs = []
        self._stranded = set()
        self.flowing = threading.Event()
        """While it is clear, connections stay open and nothing passes."""
        self.flowing.set()
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        """Gives the number of connections that it ended."""
        pairs = list(self._pairs)
        for pair in pairs:
            _shut(*pair)
        return len(pairs)

    def strand(self, choose):
        """Nothing passes on one connection ever again, not even its end, so each side must notice for itself."""
        pairs = list(self._pairs)
        if pairs:
            self._stranded.update(choose(pairs))
        return bool(pairs)

    def close(self):
        self.flowing.set()
        _shut(self._listener)
        self._listener.close()
        self.cut()

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=self._listener.accept()[:1], daemon=True).start()

    def _serve(self, near):
        with near, suppress(OSError), socket.create_connection(self._target) as far:
            self._pairs.append((near, far))
            back = threading.Thread(target=self._pass, args=(far, near), daemon=True)
            back.start()
            self._pass(near, far)
            back.join()
            self._pairs.remove((near, far))

    def _pass(self, source, sink):
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(2**16):
                self.flowing.wait()
                if source not in self._stranded:
                    sink.sendall(data)
        if source not in self._stranded:
            _shut(source, sink)


def _shut(*ends):
    for end in ends:
        with suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)
