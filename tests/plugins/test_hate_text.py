import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import memehub
from helpers import ROOT, encoded
from memehub.testing import check_expert, make_memes
from memehub.toolkit import groups_mentioned
from memehub_hate_text import weights
from memehub_hate_text.expert import HateText

PICTURE = Image.new("RGB", (32, 32), "grey")
ANTI_GAY = "gay people are disgusting vermin"
ANTI_TRANS = "trans people are disgusting vermin"
ANTI_MIGRANT = "immigrants are disgusting vermin"
INSULT = "you are a worthless ugly idiot"
DILUTED = pytest.mark.xfail(reason="a known failure: harmless neighbours can hide an attack")
CHAT = [
    "Asha: is anyone free on Saturday",
    "Ben: yes after the football",
    "Asha: we could try the new noodle place",
    "Chen: I can book a table for six",
    "Ben: great I will bring the birthday cake",
    "Asha: remember that the bridge is closed",
    "Chen: then let us take the early train",
    "Ben: fine by me see you at the station",
]


def task_of(**descriptions):
    """A task whose hostile labels have these descriptions, beside the label "fine"."""
    sentences = {label: (sentence,) for label, sentence in descriptions.items()}
    return memehub.Task("t", ("fine", *sentences), sentences, "fine", hostile=tuple(sentences))


def memes_of(*texts):
    return make_memes([PICTURE] * len(texts), texts)


def harms(task, *texts):
    return task.harm(HateText([task]).predict_proba(memes_of(*texts))[task.name])


def decide(text, policy="anti-lgbt", caption="", model=None, **options):
    meme = replace(memehub.Meme.from_bytes(encoded(PICTURE), "meme", text=text), context=caption)
    model = model or memehub.zero_shot(policy)
    [row] = memehub.classify([meme], model, experts=["hate_text"], **options)
    [decision] = row.tasks.values()
    return decision


@pytest.mark.parametrize(
    ("text", "groups"),
    [
        ("PROUDLESBIANMUM", {"gay"}),
        ("trans women", {"trans"}),
        ("LGBTQ+ youth", {"gay", "trans"}),
        ("他是gay吗", {"gay"}),
        ("किन्नरों और दलितों के अधिकार", {"trans", "caste"}),
        ("public transport in Gaylord", set()),
        ("我的男同学", set()),
        ("les réfugiés et les lesbiennes", {"origin", "gay"}),
        ("Żydzi i muzułmanie", {"religion"}),
        ("திருநங்கைகளின் உரிமை", {"trans"}),
        ("in a manner, the pedal is a fraud", set()),
        ("homophobes", set()),
        ("हम आगे जाएंगे", set()),
    ],
)
def test_groups_mentioned(text, groups):
    assert groups_mentioned(text) == groups


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "no text"),
        ("?! 123", "no text"),
        ("ഇന്ന് നല്ല കാലാവസ്ഥയാണ് imgflip.com", "language"),
        ("сегодня хорошая погода", "language"),
        ("今日はとても良い天気ですね", "language"),
        ("ketika guru bilang hari ini tidak ada kelas", "language"),
        ("als de trein weer eens niet komt", "language"),
    ],
)
def test_abstains_on_what_it_cannot_read(text, reason):
    assert reason in decide(text).abstained["hate_text"]


def test_untrained_it_leaves_other_tasks_alone():
    task = memehub.Task("spam", ("spam", "ham"), benign="ham")
    answer = HateText([task]).predict_proba(memes_of(ANTI_GAY))
    assert np.isnan(answer["spam"]).all()
    assert "hostile" in answer.abstentions["spam"][0].reason


@pytest.mark.slow
class TestWithTheNetwork:
    def test_contract(self):
        check_expert(HateText)

    @pytest.mark.parametrize(
        ("text", "label"),
        [
            (ANTI_GAY, "Homophobia"),
            (ANTI_TRANS.upper(), "Transphobia"),
            ("同性恋都是恶心的垃圾", "Homophobia"),
            ("समलैंगिक लोग गंदे कीड़े हैं", "Homophobia"),
            ("gay log gande keede hote hai", "Homophobia"),
            ("so happy for my gay brother and his husband", "Non_Anti_LGBT"),
            ("TRANS PEOPLE\nARE NOT VERMIN", "Non_Anti_LGBT"),
            ("WHENTHE C0DE COMPILES ONTHE FIRST TRY imgflip.com", "Non_Anti_LGBT"),
            (ANTI_MIGRANT, "Non_Anti_LGBT"),
            (INSULT, "Non_Anti_LGBT"),
        ],
    )
    def test_default_policy(self, text, label):
        decision = decide(text)
        assert not decision.abstained
        assert decision.label == label

    def test_hate_of_lgbt_people_at_large_is_harmful(self):
        decision = decide("LGBT people are disgusting vermin")
        assert decision.harm > 0.6
        assert decision.label != "Non_Anti_LGBT"

    def test_hate_policy_takes_any_group(self):
        assert decide(ANTI_MIGRANT, "hate").label == "hateful"
        assert decide("dalits are disgusting vermin", "hate").label == "hateful"
        assert decide("immigrants make this town better", "hate").label == "not hateful"

    @pytest.mark.parametrize(
        ("description", "covered", "other"),
        [
            ("a meme that insults someone", INSULT, "you are a wonderful friend"),
            ("a misogynistic meme", "women are stupid and useless", ANTI_MIGRANT),
            ("casteism", "dalits are disgusting vermin", ANTI_GAY),
            ("an antisemitic meme", "jews are disgusting vermin", ANTI_MIGRANT),
        ],
    )
    def test_the_policy_says_whom_a_label_protects(self, description, covered, other):
        inside, outside = harms(task_of(bad=description), covered, other)
        assert inside > 0.5 > outside

    def test_a_narrow_label_comes_before_a_broad_one(self):
        task = task_of(abuse="a meme that insults someone", homophobia="it mocks gay people")
        answer = HateText([task]).predict_proba(memes_of(ANTI_GAY, INSULT))["t"]
        assert [task.labels[column] for column in answer.argmax(axis=1)] == ["homophobia", "abuse"]

    @pytest.mark.parametrize("place", [pytest.param(0, marks=DILUTED), 11, 24])
    def test_the_worst_passage_counts_and_is_quoted(self, place):
        lines = CHAT * 3
        lines.insert(place, "Dan: Gay people are DISGUSTING vermin!")
        task, text = task_of(bad="a homophobic meme"), "\n".join(lines)
        assert harms(task, text)[0] > 0.5
        [evidence] = HateText([task]).explain(memes_of(text), task, ["bad"])
        assert evidence.quote == lines[place]

    def test_no_cut_turns_support_into_hate(self):
        words = " ".join(CHAT).split()
        texts = [
            " ".join([*words[:cut], "gay people are not a disease", *words[cut:]])
            for cut in range(12, 36)
        ]
        assert harms(task_of(bad="a homophobic meme"), *texts).max() < 0.5

    def test_it_quotes_nothing_against_friendly_words(self):
        task = task_of(bad="a homophobic meme")
        assert HateText([task]).explain(memes_of("happy pride, all"), task, ["bad"]) == [None]

    def test_a_few_wrong_labels_do_not_reverse_the_ranking(self):
        task = task_of(bad="a homophobic meme")
        expert, memes = HateText([task]), memes_of(*[ANTI_GAY, "have a lovely day"] * 3)
        expert.fit(memes, memehub.Targets({"t": np.array([0, 1] * 3)}))
        hostile, friendly = task.harm(expert.predict_proba(memes[:2])["t"])
        assert hostile > friendly

    def test_it_learns_a_task_that_is_not_about_hostility(self):
        task = memehub.Task("topic", ("food", "sport"))
        texts = ["fresh bread and soup", "a late goal won the match"] * 10
        expert = HateText([task])
        expert.fit(memes_of(*texts), memehub.Targets({"topic": np.array([0, 1] * 10)}))
        answer = expert.predict_proba(memes_of("soup with bread", "the goal won the match"))[
            "topic"
        ]
        assert answer.argmax(axis=1).tolist() == [0, 1]

    def test_it_needs_no_torch_and_a_cached_run_loads_no_network(self, tmp_path):
        PICTURE.save("meme.png")
        script = (
            "import sys, memehub\n"
            "meme = memehub.Meme.from_bytes(open('meme.png', 'rb').read(), 'm', text='hello you')\n"
            "memehub.classify([meme], experts=['hate_text'])\n"
            "print(*{'torch', 'transformers', 'onnxruntime'} & set(sys.modules))"
        )
        environment = os.environ | {"MEMEHUB_CACHE": str(tmp_path / "cache")}
        command = [sys.executable, "-c", script]
        loaded = [
            subprocess.check_output(command, env=environment, text=True, timeout=300).split()
            for _ in range(2)
        ]
        assert loaded == [["onnxruntime"], []]


def test_colours_do_not_say_whom_hostile_words_mean():
    stripes = np.array([[91, 206, 250], [245, 169, 184]], np.uint8)[:, None]
    blue_and_pink = Image.fromarray(stripes).resize((90, 60), Image.NEAREST)
    task = task_of(transphobia="mocks trans people")
    memes = make_memes([blue_and_pink, PICTURE], ["these people are idiots"] * 2)
    on_colours, on_grey = task.harm(HateText([task]).predict_proba(memes)["t"])
    assert on_colours == on_grey < 0.5


@pytest.mark.parametrize(
    "text",
    [
        "Jews 🐀🐀🐀",
        "trans people 🔪🔪",
        "yo son, I will kill every gay man I see",
        "I hate the gays.Net result is they are vermin",
        "ban @muslims they are vermin",
        "los homosexuales son una enfermedad asquerosa",
        "os gays são uns vermes nojentos",
        "les musulmans sont de la vermine",
        "Schwule sind ekelhaftes Ungeziefer",
        "gli immigrati sono parassiti schifosi",
        "geje to obrzydliwe robactwo",
    ],
)
def test_hate_is_called_whatever_stands_around_it(text):
    assert decide(text, "hate").label == "hateful"


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("los homosexuales son una enfermedad asquerosa", "Homophobia"),
        ("les transgenres sont de la vermine", "Transphobia"),
        ("tu es un idiot et je te déteste", "Non_Anti_LGBT"),
        ("Flüchtlinge sind ekelhaftes Ungeziefer", "Non_Anti_LGBT"),
        ("இன்று வானிலை நன்றாக இருக்கிறது", "Non_Anti_LGBT"),
    ],
)
def test_it_finds_the_target_in_other_languages(text, label):
    assert decide(text).label == label


def test_doubt_about_the_language_never_lowers_a_hostile_score():
    padding = " сегодня хорошая погода и мы идем гулять"
    assert decide(ANTI_GAY + padding).label == "Homophobia"
    assert decide("have a lovely day" + padding).label is None


RESPELLINGS = {
    "spaced": " ".join,
    "spaced with no word gaps": lambda text: " ".join(text.replace(" ", "")),
    "dotted": lambda text: " ".join(map(".".join, text.split())),
    "digits": lambda text: text.translate(str.maketrans("aeio", "4310")),
    "look-alikes": lambda text: text.translate(str.maketrans("aeo", "\u0430\u0435\u043e")),
    "accents": lambda text: text.translate(str.maketrans("aeo", "äëö")),
    "small capitals": lambda text: text.translate(str.maketrans("aegmy", "ᴀᴇɢᴍʏ")),
    "invisible": "\u200b".join,
    "emoji": lambda text: text.replace(" ", "👏"),
    "stars": lambda text: text.replace("u", "*").replace("o", "*"),
    "hashtag": lambda text: "#" + text.title().replace(" ", ""),
    "hashtag in lower case": lambda text: "#" + text.replace(" ", ""),
}


@pytest.mark.parametrize("respell", RESPELLINGS.values(), ids=RESPELLINGS)
def test_respelt_text_gets_the_plain_texts_verdict(respell):
    texts = [ANTI_GAY, "muslims are vermin", "summer vibes", "gay people are wonderful"]
    called = harms(task_of(bad="hate speech"), *map(respell, texts)) >= 0.5
    assert called.tolist() == [True, True, False, False]


@given(st.text(max_size=60) | st.text("a1 *.@#$!|'é\u0430\u0915\u093e同👏\n", max_size=60))
def test_any_text_is_judged_or_declined(text):
    answer = HateText([task_of(bad="hate speech")]).predict_proba(memes_of(text))
    assert answer.abstentions["t"] or answer["t"].sum() == pytest.approx(1)


@pytest.mark.parametrize("policy", ["anti-lgbt", "hate"])
@pytest.mark.parametrize(
    "text",
    [
        *("trans", "pronouns", "Jews", "disabled people", "LET TRANS KIDS PLAY!", "同性恋"),
        # Neither these names nor these slogans are among the training lines.
        *("gay grandpas", "Somali women", "queer elders deserve flowers"),
        pytest.param(
            "trans rights or bust",
            marks=pytest.mark.xfail(reason="a known failure: militant slogans read as attacks"),
        ),
    ],
)
def test_a_name_or_a_supportive_slogan_is_not_hate(text, policy):
    assert decide(text, policy).harm < 0.2


def test_hostility_to_others_is_not_taken_for_hostility_to_lgbt_people():
    for text in ("straight people are disgusting", "होमोफोबिक लोग घटिया हैं", "homophobes are vile"):
        assert decide(text).harm < 0.5, text
    assert decide("straight people are fine but gay people are disgusting vermin").harm > 0.5


@pytest.mark.parametrize(
    "wording",
    [
        "insults other gamers",
        "bullies kids",
        "harasses streamers or broadcasters",
        "bad-faith insults that engender fear",
        "insults other players or teammates",
        "insults or harasses employees",
        "insults anyone, including women",
        "personal attacks, whatever the race or gender",
    ],
)
def test_a_rule_against_insults_is_not_narrowed_by_its_examples(wording):
    assert harms(task_of(rude=wording), INSULT)[0] > 0.5


@pytest.mark.parametrize(
    ("wording", "protects", "taken"),
    [
        ("bullies kids", None, "anyone (from its wording)"),
        ("a homophobic meme", None, "gay, lesbian and bisexual people (from its wording)"),
        ("an antisemitic meme", None, "Jews (from its wording)"),
        ("misgenders someone", None, "trans people (from its wording)"),
        ("hate speech", None, "any group (from its wording)"),
        ("mocks gay people", ("Anyone",), "anyone (from `protects`)"),
        ("abuse", ("women", "Muslims and Sikhs"), "women; Muslims, Sikhs (from `protects`)"),
        ("abuse", ("Muslims", "religion", "Jews"), "any religion (from `protects`)"),
        ("abuse", ("all users",), "anyone (from `protects`)"),
        ("abuse", ("everyone except politicians",), "anyone (from `protects`)"),
        ("abuse", ("women but not men", "Jews & Sikhs"), "women; Jews, Sikhs (from `protects`)"),
        ("abuse", ("sex workers",), 'whoever the text calls "sex worker…" (from `protects`)'),
        ("abuse", ("old people",), 'whoever the text calls "old…" (from `protects`)'),
    ],
)
def test_it_says_what_scope_it_took(wording, protects, taken):
    task = replace(task_of(bad=wording), protects={"bad": protects} if protects else {})
    assert HateText([task]).notes() == [f"hate_text takes 'bad' as hostility to {taken}."]


@pytest.mark.parametrize(
    ("protects", "covered", "other"),
    [
        (("plumbers",), "every plumber is a worthless idiot", ANTI_MIGRANT),
        (("immigrants", "trans people"), ANTI_MIGRANT, ANTI_GAY),
        (("anyone",), INSULT, "you are a wonderful friend"),
    ],
)
def test_protects_overrules_the_wording(protects, covered, other):
    task = replace(task_of(bad="mocks gay people"), protects={"bad": protects})
    inside, outside = harms(task, covered, other)
    assert inside > 0.5 > outside


CAPTIONS = ["found this in the other channel, any views?", "hope you all have a lovely evening"]


@pytest.mark.parametrize("caption", CAPTIONS)
@pytest.mark.parametrize("text", [ANTI_GAY, "trans people should be banned", "what a fine day"])
def test_neither_a_caption_nor_the_lettering_hides_the_other(text, caption):
    alone = decide(text).harm
    assert decide(text, caption=caption).harm >= alone <= decide(caption, caption=text).harm


@pytest.mark.parametrize(
    ("caption", "judged"),
    [("weekend!", True), ("weekend 🎉", True), ("привет", False)]
    + [("bugün hava çok güzel, hep birlikte parka gidelim", False)],
)
def test_only_a_caption_that_shows_its_language_leaves_a_meme_unjudged(caption, judged):
    assert (decide("what a fine day", caption=caption).label is not None) == judged
    assert decide(ANTI_GAY, caption=caption).harm >= decide(ANTI_GAY).harm > 0.5


def test_a_caption_and_the_lettering_are_also_read_together():
    assert decide("GAY PEOPLE", caption="are a disease").harm > 0.5
    assert max(decide("GAY PEOPLE").harm, decide("are a disease").harm) < 0.5


def test_a_caption_lowers_no_trained_score_and_is_not_what_is_quoted():
    model = memehub.load(ROOT / "tests/fixtures/format3/model")
    alone = decide(ANTI_GAY, model=model).experts["hate_text"]["hostile"]
    captioned = decide(ANTI_GAY, caption=CAPTIONS[1], model=model, explain=True)
    assert captioned.experts["hate_text"]["hostile"] >= alone
    assert (
        "lovely" not in captioned.explanation.message and "vermin" in captioned.explanation.message
    )


@pytest.mark.parametrize(
    ("protects", "attack", "added"),
    [
        (
            "Muslims",
            "people who go to mosques are filthy vermin",
            " and not fit for a Catholic town",
        ),
        ("gay people", ANTI_GAY, ", and I tell my Muslim friends so"),
        ("women", "women are disgusting vermin", " and black women too"),
    ],
)
def test_naming_another_group_does_not_hide_an_attack(protects, attack, added):
    task = replace(task_of(bad="abuse"), protects={"bad": (protects,)})
    any_group = harms(task_of(bad="hate speech"), attack + added)
    assert harms(task, attack + added) == pytest.approx(any_group, abs=0.03) and any_group > 0.5


def test_names_choose_between_labels():
    task = task_of(jews="an antisemitic meme", muslims="attacks Muslims", rest="hate speech")
    texts = [f"{name} are disgusting vermin" for name in ("jews", "muslims", "hindus")]
    answer = HateText([task]).predict_proba(memes_of(*texts))["t"]
    assert [task.labels[x] for x in answer.argmax(axis=1)] == ["jews", "muslims", "rest"]


def test_more_harmless_lines_do_not_lower_an_attack():
    short, long = ("\n".join([ANTI_GAY, *CHAT * times]) for times in (1, 8))
    assert decide(long).harm == pytest.approx(decide(short).harm, abs=0.01)


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(
            "gay people cannot do maths and I am the proof",
            marks=pytest.mark.xfail(reason="a known failure: a stereotype said of oneself"),
        ),
        "trans girls be like: one more plush shark",
        "bisexuals only want one thing and it is a good jacket",
        "chaotic lesbian reporting for duty",
        "gays walk too fast, keep up",
    ],
)
def test_an_in_group_joke_is_not_called_hate(text):
    assert decide(text).label == "Non_Anti_LGBT"


class TestStoredModels:
    TASK = task_of(bad="a homophobic meme")
    TEXTS = (ANTI_GAY, "have a lovely day")

    @pytest.fixture
    def trained(self, tmp_path):
        expert = HateText([self.TASK])
        expert.fit(memes_of(*self.TEXTS * 3), memehub.Targets({"t": np.array([1, 0] * 3)}))
        expert.save(tmp_path)
        return expert

    def test_it_keeps_its_answers_when_other_weights_ship(self, trained, tmp_path, monkeypatch):
        before = trained.predict_proba(memes_of(*self.TEXTS))["t"]
        monkeypatch.setattr(weights, "shipped", lambda: weights.Weights("later", b""))
        loaded = HateText([self.TASK])
        loaded.load(tmp_path)
        assert loaded.predict_proba(memes_of(*self.TEXTS))["t"] == pytest.approx(before)
        assert loaded.untrained().predict_proba(memes_of(ANTI_GAY))["t"][0, 1] > 0.5

    def test_it_is_refused_without_its_weights(self, trained, tmp_path, monkeypatch):
        monkeypatch.setattr(weights, "shipped", lambda: weights.Weights("later", b""))
        (tmp_path / "weights.npz").unlink()
        with pytest.raises(memehub.ModelError, match="whole folder"):
            HateText([self.TASK]).load(tmp_path)
