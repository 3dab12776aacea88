"""What an animation or video says, and how it looks, is what a viewer would get."""

import io
import struct
from fractions import Fraction
from itertools import groupby

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

import memehub
from helpers import encoded
from memehub import limits
from memehub.media.images import as_webp, decode_picture
from memehub.media.transcript import transcript


def card(text, backdrop=None):
    image = backdrop or Image.new("RGB", (320, 192), "navy")
    ImageDraw.Draw(image).text((160, 96), text, "white", anchor="mm", font_size=36, spacing=14)
    return image


def gif(texts):
    first, *rest = map(card, texts)
    return encoded(first, "GIF", save_all=True, append_images=rest, duration=500)


def clip(frames, format="mp4", rate=2, pixel_shape=1, subtitles=()):
    """Subtitles are copied from another file, since older PyAV cannot encode them."""
    cues = "".join(
        f"{n}\n00:00:00,{n:03} --> 00:00:00,{n + 1:03}\n{cue}\n\n"
        for n, cue in enumerate(subtitles, 1)
    )
    with av.open(stream := io.BytesIO(), "w", format) as container:
        track = container.add_stream("mpeg4", rate, bit_rate=2_000_000)
        track.width, track.height = frames[0].size
        track.codec_context.sample_aspect_ratio = Fraction(pixel_shape)
        if subtitles:
            with av.open(io.BytesIO(cues.encode()), format="srt") as source:
                text_track = container.add_stream_from_template(source.streams[0])
                for packet in filter(lambda packet: packet.size, source.demux()):
                    packet.stream = text_track
                    container.mux(packet)
        for frame in (*map(av.VideoFrame.from_image, frames), None):
            container.mux(track.encode(frame))
    return stream.getvalue()


def read(data):
    (row,) = memehub.ocr(memehub.Meme.from_bytes(data))
    return row


@pytest.mark.parametrize(
    ("frames", "expected"),
    [
        ("cats/are not/dull | dogs/are not/mean", "cats/are not/dull/dogs/are not/mean"),
        ("cats | are not | dull | dogs | are not | mean", "cats/are not/dull/dogs/are not/mean"),
        ("top/one | Top/two | top/three", "top/one/two/three"),
        ("cats/are not dull | dogs/are not dull", "cats/are not dull/dogs/are not dull"),
        ("cats/are/welcome | rats/are not/welcome", "cats/are/welcome/rats/are not/welcome"),
        ("one/three | one/two/three", "one/two/three"),
        ("one/two/foot | two/three/foot", "one/two/three/foot"),
        ("top/one/foot | top/foot | top/two/foot", "top/one/foot/two/foot"),
        ("one | one/two | one/two/three | two", "one/two/three"),
        ("two | one/two/three", "one/two/three"),
        ("one/two | two/three | three/four", "one/two/three/four"),
        ("blink |  | blink", "blink"),
        ("no/no/no", "no/no/no"),
    ],
)
def test_a_line_counts_once_for_each_time_that_it_is_said(frames, expected):
    texts = [frame.replace("/", "\n") for frame in frames.split(" | ")]
    assert transcript(texts).splitlines() == expected.split("/")


@given(st.lists(st.lists(st.sampled_from("abcde"), max_size=4), min_size=1, max_size=6))
def test_no_line_is_lost_and_a_caption_that_stays_above_is_given_once(frames):
    lines = transcript(["\n".join(["top", *frame, "foot"]) for frame in frames]).splitlines()
    assert (lines[0], lines[-1]) == ("top", "foot")
    assert set(lines[1:]) == {"foot", *(line for frame in frames for line in frame)}


@given(st.lists(st.sampled_from(["a", "b/c", "d/e/f"]), min_size=1, max_size=6))
def test_each_start_is_followed_by_the_ending_that_stays(starts):
    frames = [f"{start}/end".replace("/", "\n") for start in starts]
    assert transcript(frames) == "\n".join(frame for frame, _ in groupby(frames))


WORDS = ["CATS", "ARE NOT", "DULL", "DOGS", "ARE NOT", "MEAN"]


@pytest.mark.parametrize(
    "make",
    [
        lambda: gif(["CATS\nARE NOT\nDULL", "DOGS\nARE NOT\nMEAN"]),
        lambda: gif(WORDS * 3),
        lambda: clip(list(map(card, WORDS))),
        lambda: as_webp(decode_picture(gif(WORDS)), (320, 320)),
    ],
    ids=["between changing lines", "looping frames", "video", "kept copy"],
)
@pytest.mark.slow
def test_a_line_that_is_shown_twice_is_read_twice(make):
    row = read(make())
    assert row.text.splitlines() == WORDS and row.covered


@pytest.mark.slow
def test_a_line_may_come_back_over_a_moving_scene():
    shades = np.random.default_rng(0).integers(150, size=(8, 40), dtype=np.uint8)
    scene = Image.fromarray(shades).resize((1400, 192), Image.BICUBIC).convert("RGB")
    frames = [card(WORDS[n // 6], scene.crop((23 * n, 0, 23 * n + 320, 192))) for n in range(36)]
    assert read(clip(frames, rate=10)).text.splitlines() == WORDS


def test_frames_in_an_endless_jumble_are_not_called_fully_checked():
    picture = decode_picture(gif(np.random.default_rng(0).choice(list("ABCDEF"), 200)))
    assert not picture.covered and sorted(picture.order) == list(range(6))


def differs(picture, image):
    (frame,) = picture.frames
    return frame.size != image.size or np.abs(np.asarray(frame, dtype=int) - image).mean() > 4


# What was done to the stored frame, and the display matrix that undoes it.
@pytest.mark.parametrize(
    ("stored", "matrix"),
    [
        ("FLIP_LEFT_RIGHT", (-1, 0, 0, 1)),
        ("FLIP_TOP_BOTTOM", (1, 0, 0, -1)),
        ("TRANSPOSE", (0, 1, 1, 0)),
        ("TRANSVERSE", (0, -1, -1, 0)),
        ("ROTATE_90", (0, 1, -1, 0)),
        ("ROTATE_180", (-1, 0, 0, -1)),
    ],
)
def test_a_video_is_mirrored_and_turned_as_a_player_shows_it(stored, matrix):
    shown = card("LEFT TO\nright")
    data = bytearray(clip([shown.transpose(Image.Transpose[stored])] * 2))
    a, b, c, d = (65536 * value for value in matrix)
    struct.pack_into(">5i", data, data.index(b"tkhd") + 44, a, b, 0, c, d)
    assert not differs(decode_picture(bytes(data)), shown)


@pytest.mark.parametrize("format", ["mp4", "matroska"])
@pytest.mark.parametrize(("size", "pixel_shape"), [((160, 192), 2), ((320, 96), 0.5)])
def test_pixels_that_are_not_square_are_stretched(format, size, pixel_shape):
    shown = card("WIDE")
    assert not differs(
        decode_picture(clip([shown.resize(size)] * 2, format, 2, pixel_shape)), shown
    )


def test_an_absurd_pixel_shape_stays_within_the_limits():
    picture = decode_picture(clip([card("WIDE")] * 2, pixel_shape=250))
    assert picture.pixels <= 1.01 * limits.VIDEO_PIXELS


@pytest.mark.slow
def test_subtitles_are_read_after_the_lettering():
    cues = ["{\\an8}<i>Cats</i> are\nnot dull", '<font color="red">猫</font><b>很</b>可爱']
    row = read(clip([card("HELLO")] * 2, "matroska", subtitles=cues))
    assert row.text.splitlines() == ["HELLO", "Cats are", "not dull", "猫很可爱"] and row.covered


def test_subtitles_that_are_not_read_are_marked():
    frames = [card("HELLO")] * 2
    data = clip(frames, "matroska", subtitles=["Hello"])
    assert decode_picture(data).covered
    for codec in (b"S_HDMV/PGS\0", b"S_NOT/KNOWN"):
        assert not decode_picture(data.replace(b"S_TEXT/UTF8", codec)).covered
    long = decode_picture(clip(frames, "matroska", subtitles=[f"{n} " * 100 for n in range(100)]))
    assert not long.covered and len(long.subtitles) <= limits.TEXT_CHARACTERS
