"""Measures `keepsight find` against real time, on mostly quiet 1080p H.264 with a keyframe every two seconds.

    python benchmarks/finding.py MODEL VIDEO

The recording is VIDEO's first frame with sensor noise, most of it covered; for a twentieth of the time VIDEO plays.
Needs ffmpeg. The command's start-up is counted.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

QUIET_SECONDS, QUIET_PIECES, BUSY_SECONDS, VISITS = 10, 19, 10, 3
ENCODING = "-r", "25", "-g", "50", "-sc_threshold", "0", "-c:v", "libx264", "-preset", "veryfast"


def ffmpeg(*arguments: object) -> None:
    subprocess.run(["ffmpeg", "-v", "error", *map(str, arguments)], check=True)


def record(video: Path, folder: Path) -> Path:
    noisy = "scale=1920:1080,noise=alls=4:allf=t"
    still = f"trim=end_frame=1,drawbox=w=iw*0.75:c=0x303030:t=fill,loop=-1:1,setpts=N/25/TB,{noisy}"
    ffmpeg("-i", video, "-vf", still, "-t", QUIET_SECONDS, *ENCODING, folder / "quiet.mp4")
    ffmpeg("-i", video, "-vf", noisy, "-t", BUSY_SECONDS, *ENCODING, folder / "busy.mp4")
    (folder / "pieces").write_text(("file busy.mp4\n" + "file quiet.mp4\n" * QUIET_PIECES) * VISITS)
    ffmpeg("-f", "concat", "-i", folder / "pieces", "-c", "copy", folder / "recording.mp4")
    return folder / "recording.mp4"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("video", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        recording = record(arguments.video, Path(scratch))
        began = time.perf_counter()
        subprocess.run(["keepsight", "find", arguments.model, recording, "-o", Path(scratch, "found")], check=True)
        length = VISITS * (BUSY_SECONDS + QUIET_SECONDS * QUIET_PIECES)
        print(f"{length} s of video at {length / (time.perf_counter() - began):.0f} times real time")
