import json
import shutil

import pytest
import torch
from tokenizers import ByteLevelBPETokenizer, processors
from transformers import AutoTokenizer, GPT2Config, GPT2LMHeadModel, TokenizersBackend

from morphtok_core import Tokenizer
from morphtok_core.lm import scoring
from morphtok_core.lm.models import load_model
from morphtok_core.lm.questions import Question, read_questions
from morphtok_core.lm.scoreboard import Estimate, summarise
from morphtok_core.lm.scoring import Answer
from morphtok_core.tokenizer.encoding import Role


def answer_questions(model, questions):
    return scoring.answer_questions(model, questions, ("Question", "Answer"))


@pytest.fixture(scope="module")
def gpt2(tmp_path_factory):
    """Someone else's model and tokenizer, with a context too short for the questions."""
    folder, bpe = tmp_path_factory.mktemp("gpt2"), ByteLevelBPETokenizer()
    bpe.train_from_iterator(["Question: what is the Answer:"] * 2, 280, show_progress=False)
    TokenizersBackend(tokenizer_object=bpe._tokenizer).save_pretrained(folder)
    torch.manual_seed(0)
    shape = {"n_positions": 16, "n_embd": 8, "n_layer": 1, "n_head": 1}
    config = GPT2Config(vocab_size=280, bos_token_id=0, eos_token_id=0, **shape)
    GPT2LMHeadModel(config).save_pretrained(folder)
    return folder


def one_at_a_time(model, question, choice, context):
    prompt = f"Question: {question.stem}\nAnswer:"
    whole = model.encode(f"{prompt} {choice}")
    ids = whole[-context - 1 :]
    table = model.network(torch.tensor([ids[:-1]])).logits[0].log_softmax(-1)
    return sum(
        table[-n, ids[-n]].item() for n in range(1, len(whole) - len(model.encode(prompt)) + 1)
    )


def test_batched_scores_are_each_choices_summed_log_probability(
    trained, gpt2, question_file, monkeypatch
):
    monkeypatch.setattr(scoring, "_BATCH_TOKENS", 150)
    questions = read_questions(str(question_file))
    for folder, context in ((trained / "final", 64), (gpt2, 16)):
        model = load_model(str(folder))
        for question, answer in zip(questions, answer_questions(model, questions), strict=True):
            expected = [one_at_a_time(model, question, c, context) for c in question.choices]
            assert answer.log_likelihoods == pytest.approx(expected, abs=1e-4)


def test_acc_norm_divides_by_the_choices_characters(trained, monkeypatch):
    # By characters the second wins; by bytes, or counting the space, the first would.
    monkeypatch.setattr(scoring, "_log_likelihoods", lambda *_: [-2.1, -4.0])
    question = Question("q", "Which?", ("ñú", "four"), answer=1)
    (answer,) = answer_questions(load_model(str(trained)), [question])
    assert (answer.acc, answer.acc_norm) == (False, True)


def test_fallback_is_the_tokenizers_byte_role(trained, gpt2):
    roles = Tokenizer.load(trained / "final").encoding.roles
    model = load_model(str(trained))
    assert model.byte_ids == {number for number, role in enumerate(roles) if role == Role.BYTE}
    plain, rare = (Question("q", "Is it?", ("the", word), 0) for word in ("and", "zqxjk"))
    first, second = answer_questions(model, [plain, rare])
    assert (second.byte_tokens - first.byte_tokens, second.tokens - first.tokens) == (5, 4)
    assert answer_questions(load_model(str(gpt2)), [rare])[0].byte_tokens is None


def test_a_summary_that_can_be_checked_on_paper():
    def answers(marks):
        return [Answer("q", [], bool(m), not m, 10, n) for n, m in enumerate(marks, 1)]

    questions = [Question("q", "?", ("a", "b"), 0)] * 4
    given = {"new": answers([1, 1, 1, 0]), "old": answers([1, 0, 1, 0])}
    new, old = summarise("task", questions, given, {"new": "old"})
    assert new.scores == {"acc": Estimate(0.75, 0.25), "acc_norm": Estimate(0.25, 0.25)}
    assert new.differences["acc"] == Estimate(0.25, 0.25)
    assert (new.chance, new.fallback_right, new.fallback_wrong) == (0.5, 6 / 30, 4 / 10)
    assert old.differences == {}


def test_the_command_sets_models_beside_their_baselines(
    command, trained, gpt2, question_file, tmp_path
):
    early, late = trained / "step-000004", trained / "final"
    questions = shutil.copy(question_file, tmp_path / r"a|$\b$.jsonl")
    options = ["--questions", questions, "--limit", 3, "--out", tmp_path / "scores"]
    models = ["--model", early, "--model", late, "--baseline", gpt2, "--baseline", early]
    code, stdout, _ = command("score", *models, *options)
    assert code == 0
    header, _, *rows = stdout.splitlines()
    assert "acc_norm gain" in header
    assert [row.split()[1:4:2] for row in rows] == [
        [r"a\|$\b$", str(m)] for m in (early, late, gpt2)
    ]
    results = json.loads((tmp_path / "scores" / "scores.json").read_bytes())["results"]
    assert [result["baseline"] for result in results] == [str(gpt2), str(early), None]
    assert [answer["id"] for answer in results[0]["answers"]] == ["q0", "q1", "q2"]
    assert (tmp_path / "scores" / "scores.png").read_bytes().startswith(b"\x89PNG")
    assert command("score", "--model", late, *options)[0] == 0


def test_what_is_not_a_whole_model_is_refused(command, gpt2, outputs, question_file, tmp_path):
    bare = shutil.copytree(gpt2, tmp_path / "bare", ignore=shutil.ignore_patterns("tokenizer*"))
    cut = shutil.copytree(gpt2, tmp_path / "cut")
    (cut / "model.safetensors").write_bytes(b"cut")
    for folder in (tmp_path / "absent", outputs["word"], bare, cut):
        code, stdout, stderr = command("score", "--model", folder, "--questions", question_file)
        assert (code, stdout) == (1, "")
        assert f"error: {folder}: " in stderr


def test_the_prompts_words_can_be_chosen(command, trained, question_file, tmp_path):
    flags = ["--model", trained, "--questions", question_file, "--out", tmp_path]
    assert command("score", *flags, "--prompt-words", "Pregunta", "Respuesta:")[0] == 0
    scores = json.loads((tmp_path / "scores.json").read_bytes())
    first = "Pregunta: What do plants need?\nRespuesta: light a zeppelin sand"
    assert scores["results"][0]["answers"][0]["tokens"] == len(
        load_model(str(trained)).encode(first)
    )
    assert scores["prompt_words"] == ["Pregunta", "Respuesta:"]


def test_a_question_is_plain_text_and_nothing_closes_it(trained, gpt2, tmp_path):
    text = "Is <|endoftext|> a word?"
    assert load_model(str(trained)).encode(text) == Tokenizer.load(trained / "final").encode(text)

    theirs = AutoTokenizer.from_pretrained(shutil.copytree(gpt2, tmp_path / "framed"))
    plain = theirs.encode(text)
    theirs.add_special_tokens({"bos_token": "<s>", "eos_token": "<|endoftext|>"})
    ends = [("<s>", theirs.bos_token_id), ("<|endoftext|>", theirs.eos_token_id)]
    framing = processors.TemplateProcessing("<s> $A <|endoftext|>", special_tokens=ends)
    theirs.backend_tokenizer.post_processor = framing
    theirs.save_pretrained(tmp_path / "framed")
    assert load_model(str(tmp_path / "framed")).encode(text) == [theirs.bos_token_id, *plain]


def test_questions_are_never_replaced_by_their_scores(command, trained, question_file, tmp_path):
    questions = question_file.rename(tmp_path / "scores.json")
    code, _, stderr = command(
        "score", "--model", trained, "--questions", questions, "--out", tmp_path
    )
    assert (code, "would replace" in stderr) == (1, True)
    assert len(read_questions(str(questions))) == 4
