import io
import wave
from pathlib import Path

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFont, PngImagePlugin

from helpers import (
    encoded,
    rows,
    run,
    write_files,
)
from memehub import limits
from memehub.errors import UnreadableError
from memehub.media.images import decode_picture
from memehub.media.video import sound_as_wav
from memehub.testing import draw_meme

MEME = draw_meme("NOBODY WANTS YOU")


def with_text(key, value, **options):
    (info := PngImagePlugin.PngInfo()).add_itxt(key, value, **options)
    return encoded(MEME, pnginfo=info)


SOUND = {
    "large ICC": lambda: encoded(MEME, icc_profile=bytes(3 * limits.MIB)),
    "large XMP": lambda: with_text("XML:com.adobe.xmp", "x" * 3 * limits.MIB, zip=True),
    "bad checksum": lambda: with_text("note", "hello").replace(b"hello", b"jello"),
    "bad EXIF in PNG": lambda: encoded(MEME, exif=b"Exif\0\0nonsense"),
    "bad EXIF in WebP": lambda: encoded(MEME, "WEBP", exif=b"Exif\0\0nonsense"),
    "bad EXIF in JPEG": lambda: encoded(MEME, "JPEG", exif=b"Exif\0\0MM\0*\xff\xff\xff\xff"),
    "no end": lambda: encoded(MEME, "JPEG")[:-2],
    "no end, progressive": lambda: encoded(MEME, "JPEG", progressive=True)[:-2],
    "no end, restarts": lambda: encoded(MEME, "JPEG", restart_marker_rows=1)[:-2],
}


@pytest.mark.parametrize("kind", SOUND)
def test_sound_pixels_are_read(kind):
    (frame,) = decode_picture(SOUND[kind]()).frames
    assert np.abs(np.asarray(frame, dtype=int) - MEME).mean() < 6


@given(st.sampled_from(["large ICC", "no end", "no end, restarts"]), st.floats(0.3, 0.98))
def test_a_picture_that_lacks_pixels_is_an_error(kind, share):
    data = SOUND[kind]()
    with pytest.raises(UnreadableError, match="cut short"):
        decode_picture(data[: int(share * len(data))])


def video(frames, format="mp4", codec="mpeg4", rate=30, sound=False):
    with av.open(stream := io.BytesIO(), "w", format) as container:
        track = container.add_stream(codec, rate, bit_rate=2_000_000)
        track.width, track.height = frames[0].size
        if sound:
            audio = container.add_stream("aac", 8000)
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 1024), "f4"), "fltp", "mono")
            silence.sample_rate = 8000
            container.mux([*audio.encode(silence), *audio.encode()])
        for frame in (*map(av.VideoFrame.from_image, frames), None):
            container.mux(track.encode(frame))
    return stream.getvalue()


def lettered(frame):
    return (np.asarray(frame).min(axis=2) > 235).sum() > 300


@pytest.mark.parametrize("kind", [("mov", "mpeg4"), ("webm", "libvpx")], ids=str)
@pytest.mark.parametrize("moving", [False, True])
def test_a_caption_shown_for_a_third_of_a_second_is_found(kind, moving):
    shades = np.random.default_rng(0).integers(200, size=(8, 16), dtype=np.uint8)
    scene = Image.fromarray(shades).resize((1000, 160), Image.NEAREST).convert("RGB")
    frames = [scene.crop((9 * n * moving, 0, 9 * n * moving + 240, 160)) for n in range(60)]
    for frame in frames[37:47]:
        ImageDraw.Draw(frame).text((20, 20), "GO AWAY", "white", ImageFont.load_default(36))
    found = decode_picture(video(frames, *kind))
    assert any(map(lettered, found.frames)) and found.covered != moving and not found.sound


def test_a_clip_with_sound_needs_review(model):
    write_files("in", {"a.mp4": video([MEME] * 3, sound=True), "b": video([MEME] * 3)})
    found = rows(run("classify", "in", "--model", model, "--reader", "silent"))
    assert ["sound not judged" in x["tasks"]["tone"]["review_reasons"] for x in found] == [
        True,
        False,
    ]


def test_a_sound_track_is_given_as_plain_samples():
    with wave.open(io.BytesIO(sound_as_wav(video([MEME] * 3, sound=True)))) as file:
        assert file.getnchannels() == 1 and file.getnframes() / file.getframerate() > 0.1
    for data in (video([MEME] * 3), encoded(MEME)):
        with pytest.raises(UnreadableError):
            sound_as_wav(data)


def test_a_long_or_broken_video_is_refused():
    small = [MEME.resize((64, 32)).rotate(n) for n in range(62)]
    with pytest.raises(UnreadableError, match="60 seconds"):
        decode_picture(video(small, rate=1))
    for data in (video(small), video(small, "webm", "libvpx")):
        with pytest.raises(UnreadableError, match="cut short"):
            decode_picture(data[: len(data) // 2])


def test_a_playlist_is_not_followed():
    Path("real.mp4").write_bytes(video([MEME] * 3))
    for playlist in ("ffconcat version 1.0\nfile real.mp4\n", "#EXTM3U\n#EXTINF:1,\nreal.mp4\n"):
        for start in (b"", b"\0\0\0\x08ftyp"):
            with pytest.raises(UnreadableError):
                decode_picture(start + playlist.encode())


def test_a_jpeg_that_was_cut_cleanly_is_still_an_error():
    progressive, baseline = encoded(MEME, "JPEG", progressive=True), encoded(MEME, "JPEG")
    between_scans = progressive[: progressive.rindex(b"\xff\xc4")]
    for data in (between_scans, baseline[: len(baseline) // 2] + b"\xff\xd9"):
        with pytest.raises(UnreadableError, match="cut short"):
            decode_picture(data)
    assert decode_picture(encoded(draw_meme("HI", (128, 128, 128)), "JPEG")).frames


def test_a_held_frame_and_transparent_lettering_are_seen():
    with av.open(stream := io.BytesIO(), "w", "webm") as container:
        track = container.add_stream("libvpx-vp9", 30, width=96, height=64, pix_fmt="yuva420p")
        for time in (0, 1, 80):
            image = Image.new("RGBA", (96, 64))
            ImageDraw.Draw(image).text((5, 5), "NO" if time == 1 else "", "black", font_size=50)
            frame = av.VideoFrame.from_ndarray(np.asarray(image), "rgba")
            frame.pts = time
            container.mux(track.encode(frame))
        container.mux(track.encode())
    assert max(np.asarray(frame).std() for frame in decode_picture(stream.getvalue()).frames) > 50
