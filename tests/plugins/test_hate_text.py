import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import memehub
from helpers import encoded
from memehub import groups_mentioned
from memehub.testing import check_expert, make_memes
from memehub_hate_text import HateText

PICTURE = Image.new("RGB", (32, 32), "grey")
ANTI_GAY = "gay people are disgusting vermin"
ANTI_TRANS = "trans people are disgusting vermin"
ANTI_MIGRANT = "immigrants are disgusting vermin"
INSULT = "you are a worthless ugly idiot"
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


def decide(text, policy="anti-lgbt"):
    meme = memehub.Meme.from_bytes(encoded(PICTURE), "meme", text=text)
    [row] = memehub.classify([meme], memehub.zero_shot(policy), experts=["hate_text"])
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
        ("இன்று வானிலை நன்றாக இருக்கிறது imgflip.com", "not in English"),
        ("сегодня хорошая погода", "not in English"),
        ("今日はとても良い天気ですね", "not in English"),
        ("cuando el profesor dice que no hay clase", "not in English"),
        ("wenn der Zug wieder nicht kommt", "not in English"),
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
        assert decision.harm > 0.7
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
            ("an antisemitic meme", "jews are disgusting vermin", "muslims are disgusting vermin"),
            ("a meme that attacks plumbers", "plumbers are worthless idiots", ANTI_MIGRANT),
        ],
    )
    def test_the_policy_says_whom_a_label_protects(self, description, covered, other):
        inside, outside = harms(task_of(bad=description), covered, other)
        assert inside > 0.5 > outside

    def test_a_narrow_label_comes_before_a_broad_one(self):
        task = task_of(abuse="a meme that insults someone", homophobia="it mocks gay people")
        answer = HateText([task]).predict_proba(memes_of(ANTI_GAY, INSULT))["t"]
        assert [task.labels[column] for column in answer.argmax(axis=1)] == ["homophobia", "abuse"]

    @pytest.mark.parametrize("place", [0, 11, 24])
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


@pytest.mark.slow
def test_a_flag_says_whom_hostile_words_mean_and_is_never_hostile_itself():
    stripes = [
        [228, 3, 3],
        [255, 140, 0],
        [255, 237, 0],
        [0, 128, 38],
        [36, 64, 142],
        [115, 41, 130],
    ]
    flag = Image.fromarray(np.array(stripes, np.uint8)[:, None]).resize((90, 60), Image.NEAREST)
    task, hostile = task_of(homophobia="mocks gay people"), "these people are disgusting vermin"
    texts = [hostile, hostile, "these people are my family", "these people are disgusting bigots"]
    answer = HateText([task]).predict_proba(make_memes([flag, PICTURE, flag, flag], texts))
    assert (task.harm(answer["t"]) >= 0.5).tolist() == [True, False, False, False]


@pytest.mark.parametrize("policy", ["anti-lgbt", "hate"])
@pytest.mark.parametrize(
    "text", ["trans", "pronouns", "Jews", "disabled people", "LET TRANS KIDS PLAY!", "同性恋"]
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
        "insults other players or teammates",
        "insults or harasses employees",
        "insults anyone, including women",
        "personal attacks, whatever the race or gender",
    ],
)
def test_a_rule_against_insults_is_not_narrowed_by_its_examples(wording):
    assert harms(task_of(rude=wording), INSULT)[0] > 0.5
