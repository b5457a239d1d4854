"""Send `FIRE <lane> <milliseconds from now>` to a valve controller for each reject. Needs pyserial.

python serial_ejector.py beans.pomona 0 /dev/ttyUSB0
"""

import sys
import time

import serial

import pomona

model, source, port = sys.argv[1:]
tracker = pomona.Tracker(pomona.load(model), ejector="x=120%", lanes=8)
with serial.Serial(port, 115200) as valves, pomona.open_video(source) as video:
    for event in tracker.events(video):
        if event.verdict == "reject" and event.eject_time_s is not None:
            # A camera's frames carry Unix time. In a recording, "now" is the frame's own time.
            wait_s = event.eject_time_s - (time.time() if video.live else event.time_s)
            if wait_s > 0:
                valves.write(f"FIRE {event.lane} {1000 * wait_s:.0f}\n".encode())
