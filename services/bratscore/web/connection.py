"""One HTTP connection, which tells the application when a request's bytes reached this machine.

A busy process may read them much later, and that delay must not make an upload late.
"""

import asyncio
import socket
import struct
import sys
from datetime import UTC, datetime, timedelta

from uvicorn.protocols.http.h11_impl import H11Protocol

from bratscore.api.bodies import note_receipt
from bratscore.platform.database.columns import utcnow

# Half of what asyncio would read at once, since each waiting upload holds one read.
_READ_BYTES = 128 * 1024
_LAST_DATA_RECV = struct.Struct("52xI")  # in Linux's `struct tcp_info`: milliseconds ago
_TICK_MS = 10  # Linux counts that time in ticks, so it may overstate it by this much.


class Connection(H11Protocol, asyncio.BufferedProtocol):
    """asyncio asks a buffered protocol for a buffer just before each read.

    Only then can the age of the waiting bytes be seen, because a read lets the sender go on.
    """

    _answered_at = datetime.min.replace(tzinfo=UTC)

    def on_response_complete(self) -> None:
        # A sender can make its own request last for hours, so a wait behind one earns no time.
        self._answered_at = utcnow()
        super().on_response_complete()

    def get_buffer(self, sizehint: int) -> bytearray:
        received_at = utcnow() - timedelta(milliseconds=self._waited_ms())
        self._received_at = max(received_at, self._answered_at)
        self._buffer = bytearray(_READ_BYTES)
        return self._buffer

    def buffer_updated(self, nbytes: int) -> None:
        data, self._buffer = self._buffer, bytearray()
        del data[nbytes:]
        self.data_received(bytes(data))
        if self.scope:
            note_receipt(self.scope["state"], self._received_at)

    def _waited_ms(self) -> int:
        """How long ago the system received the last byte. It is 0 where the system does not say."""
        connection = self.transport.get_extra_info("socket")
        if sys.platform != "linux" or connection.family == socket.AF_UNIX:
            return 0
        info = connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _LAST_DATA_RECV.size)
        waited_ms: int = _LAST_DATA_RECV.unpack(info)[0]
        return max(waited_ms - _TICK_MS, 0)
