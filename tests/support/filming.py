"""Turns drawn scenes into video files."""

import av

from keepsight.tools.demo import scene


def write_video(path, images):
    """Write images as H.264 at the scene's frame rate, with a keyframe each second."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", scene.FRAME_RATE, options={"preset": "ultrafast", "crf": "18"})
        stream.codec_context.gop_size = scene.FRAME_RATE
        for number, image in enumerate(images):
            if number == 0:
                stream.codec_context.height, stream.codec_context.width = image.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "bgr24")))
        container.mux(stream.encode())


def frames(seconds, start=0.0):
    """Yield a stretch of the demo's scene."""
    for number in range(round(seconds * scene.FRAME_RATE)):
        yield scene.image_at(start + number / scene.FRAME_RATE)
