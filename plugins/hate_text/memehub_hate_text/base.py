"""The pretrained encoder that the shipped weights change, and what the network outputs."""

from memehub import Download
from memehub.toolkit import GROUPS

BASE = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
REVISION = "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
DOWNLOAD = Download(BASE, REVISION, size=485_000_000, files=("sentencepiece.bpe.model",))
FROZEN_LAYERS = 4

# Logits: hostility to a group, hostility to anyone else, and whether each group is the target.
OUTPUTS = ("hate", "insult", *GROUPS)
HATE, INSULT = 0, 1
# The share of hostile text that the packed weights are calibrated for, and that of real traffic.
PACKED_PREVALENCE, PREVALENCE = 0.3, 0.1
