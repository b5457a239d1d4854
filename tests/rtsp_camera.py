"""A small RTSP camera on loopback: H.264 over interleaved TCP, behind a password."""

import base64
import itertools
import re
import socketserver
import struct
import threading
import time
from contextlib import suppress
from fractions import Fraction

import av

PASSWORD = "s3cr3t-w0rd"
_RATE = 30
_SDP = "v=0\r\no=- 0 0 IN IP4 127.0.0.1\r\ns=belt\r\nt=0 0\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\n"


class _Session(socketserver.StreamRequestHandler):
    def handle(self):
        with suppress(OSError):
            while request := b"".join(itertools.takewhile(bytes.strip, self.rfile)).decode():
                status, headers, body = "200 OK", ["Session: 1", re.search(r"CSeq: \d+", request)[0]], ""
                if base64.b64encode(f"user:{PASSWORD}".encode()).decode() not in request:
                    status, headers = "401 Unauthorized", [*headers, 'WWW-Authenticate: Basic realm="belt"']
                elif request.startswith("DESCRIBE"):
                    body = _SDP
                elif request.startswith("SETUP"):
                    headers.append("Transport: RTP/AVP/TCP;unicast;interleaved=0-1")
                lines = [f"RTSP/1.0 {status}", *headers, f"Content-Length: {len(body)}", "", body]
                self.wfile.write("\r\n".join(lines).encode())
                if request.startswith("PLAY"):
                    return self.play()

    def play(self):
        sequence, start = itertools.count(), time.monotonic()
        for number, picture in enumerate(itertools.cycle(self.server.pictures)):
            if not self.server.on_air.is_set():
                return
            time.sleep(max(start + number / _RATE - time.monotonic(), 0))
            units = [unit for unit in re.split(b"\0?\0\0\1", picture) if unit]
            for unit in units:
                header = struct.pack(
                    ">BBHII", 128, 96 | 128 * (unit is units[-1]), next(sequence) % 65536, number * 90000 // _RATE, 1
                )
                self.wfile.write(struct.pack(">cBH", b"$", 0, len(header) + len(unit)) + header + unit)


class RtspCamera(socketserver.ThreadingTCPServer):
    """Clear `on_air` to cut the stream, and set it to restore it."""

    daemon_threads = True

    def __init__(self, images):
        super().__init__(("127.0.0.1", 0), _Session)
        encoder = av.CodecContext.create("libx264", "w")
        encoder.height, encoder.width = images[0].shape[:2]
        encoder.pix_fmt, encoder.time_base = "yuv420p", Fraction(1, _RATE)
        encoder.options = {"preset": "ultrafast", "tune": "zerolatency", "g": "10"}
        frames = (av.VideoFrame.from_ndarray(image, format="rgb24") for image in images)
        self.pictures = [bytes(packet) for frame in frames for packet in encoder.encode(frame)]
        self.on_air = threading.Event()
        self.on_air.set()
        self.address = f"rtsp://user:{PASSWORD}@127.0.0.1:{self.server_address[1]}/belt"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def verify_request(self, request, client_address):
        return self.on_air.is_set()

    def __exit__(self, *error):
        self.on_air.clear()
        self.shutdown()
        self.server_close()
