"""Pairs to a trained normaliser."""

import random
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import torch
from torch.utils.tensorboard import SummaryWriter

from piicrf.errors import PiicrfError, say
from piicrf.files import claiming_folder, remove_event_logs, require_apart, run_folder
from piicrf.normalizer.accuracy import ALL, CHANGED, Accuracy
from piicrf.normalizer.alphabet import Alphabet, limit_passed
from piicrf.normalizer.challenge_files import open_input, read_sentences
from piicrf.normalizer.context import Lexicon
from piicrf.normalizer.generated import generate_sentences
from piicrf.normalizer.model import Model
from piicrf.normalizer.model_folder import RECORD, save_model
from piicrf.normalizer.pairs import Pair
from piicrf.normalizer.sampling import Pool
from piicrf.normalizer.settings import Settings
from piicrf.terminal import time_left

_LOG_LINES = 40
_SAMPLES = 20
_VALIDATION_LOSS_TOKENS = 4000
_WARM_UP = 0.05
_GATE_WEIGHT = 0.5
_MAX_GENERATED_SENTENCES = 80_000


def train(settings: Settings, data: str | None, out: Path, *, max_rows: int | None = None) -> Accuracy:
    """Write the model to `out`, and return its accuracy on the held-out sentences."""
    require_apart([out], [data] if data else [])
    with claiming_folder(out, RECORD):
        return _train(settings, data, out, max_rows)


def _train(settings: Settings, data: str | None, out: Path, max_rows: int | None) -> Accuracy:
    dice = random.Random(settings.seed)
    torch.manual_seed(settings.seed)
    sources = _sources(settings, data, max_rows, dice)
    tokens = [pair.token for pool, _ in sources for pair in pool.pairs]
    model = Model(settings, Alphabet.of(tokens), Lexicon.of(tokens if settings.context else []))
    held_out = sources[0][0].held_out
    optimizer = torch.optim.AdamW(model.network.parameters(), betas=(0.9, 0.98), weight_decay=0.05, fused=True)

    logs = run_folder(out) / "tensorboard"
    remove_event_logs(logs)
    accuracy, started = Accuracy(), time.monotonic()
    recent: list[dict[str, float]] = []
    with SummaryWriter(logs) as board, _denormals_flushed():
        for step in range(1, settings.steps + 1):
            optimizer.param_groups[0]["lr"] = settings.learning_rate * _schedule(step, settings.steps)
            batch = [pair for pool, count in sources for pair in pool.draw(count)]
            recent.append(_learn(model, optimizer, batch, dice))
            if _is_due(step, settings.steps, _LOG_LINES):
                _log_losses(board, recent, step, settings.steps, started)
                recent.clear()
            if held_out and _is_due(step, settings.steps, settings.evaluations):
                accuracy = _validate(model, held_out, board, step)
    save_model(model, out)
    say(f"wrote {out}; TensorBoard logs are in {logs}")
    return accuracy


def _sources(settings: Settings, data: str | None, max_rows: int | None, dice: random.Random) -> list[tuple[Pool, int]]:
    """Each pool with its number of pairs in a batch. The first one validates."""
    sources, generated = [], settings.batch_size
    if data is not None:
        with open_input(data) as (stream, name):
            pool = Pool(read_sentences(stream, name, labelled=True, max_rows=max_rows), settings, dice)
        generated = int(settings.batch_size * settings.generated_share)
        sources.append((_described(pool, name), settings.batch_size - generated))
    if generated:
        count = min(_MAX_GENERATED_SENTENCES, 100 + settings.steps * generated // 4)
        pool = Pool(islice(generate_sentences(settings.seed), count), settings, dice)
        sources.append((_described(pool, "the generator"), generated))
    return sources


def _described(pool: Pool, name: str) -> Pool:
    left_out = "".join(f"; left out {count:,} {reason}" for reason, count in pool.left_out.items())
    if not pool.pairs:
        advice = "raise the limit" if pool.left_out else "add rows under its header"
        raise PiicrfError(f"{name} has no tokens to train on{left_out}; {advice}")
    say(f"{name}: {pool.tokens_read:,} tokens; sampled {len(pool.pairs):,}; held out {len(pool.held_out):,}{left_out}")
    return pool


@contextmanager
def _denormals_flushed() -> Iterator[None]:
    """Gradients of what is already learned get so small that some CPUs take a slow path for them."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


def _schedule(step: int, steps: int) -> float:
    """One cycle: a short rise, then a straight fall."""
    return min(step / max(1, _WARM_UP * steps), (steps + 1 - step) / ((1 - _WARM_UP) * steps), 1)


def _is_due(step: int, steps: int, times: int) -> bool:
    """True at `times` evenly spaced steps, the last step among them."""
    return step * times // steps > (step - 1) * times // steps


def _learn(model: Model, optimizer: torch.optim.Optimizer, batch: list[Pair], dice: random.Random) -> dict[str, float]:
    losses = model.losses(batch, dice)
    loss = losses["cross_entropy"] + _GATE_WEIGHT * losses.get("gate", 0)
    if not loss.isfinite():
        raise PiicrfError("the loss is not finite; lower --learning-rate")
    optimizer.zero_grad()
    loss.backward()
    torch.nn.utils.clip_grad_norm_(model.network.parameters(), 1.0)
    optimizer.step()
    return {name: value.item() for name, value in losses.items()}


def _log_losses(board: SummaryWriter, recent: list[dict[str, float]], step: int, steps: int, started: float) -> None:
    means = {name: sum(losses[name] for losses in recent) / len(recent) for name in recent[0]}
    for name, mean in means.items():
        board.add_scalar(f"train/{name}", mean, step)
    say(f"step {step}/{steps}  cross-entropy {means['cross_entropy']:.4f}  {time_left(started, step, steps)}")


def _validate(model: Model, pairs: list[Pair], board: SummaryWriter, step: int) -> Accuracy:
    settings = model.settings
    learnable = [pair for pair in pairs if pair.token and not limit_passed(settings, pair.token, pair.spoken)]
    model.network.eval()
    predictions = list(zip(pairs, model.speak([pair.window for pair in pairs], Counter()), strict=True))
    with torch.no_grad():
        losses = model.losses(learnable[:_VALIDATION_LOSS_TOKENS]) if learnable else {}
    board.add_text("samples", _samples(model), step)
    model.network.train()

    accuracy = Accuracy()
    for pair, predicted in predictions:
        accuracy.add(pair.kind, pair.token, pair.spoken, predicted)
    shares = accuracy.shares()
    for name, loss in losses.items():
        board.add_scalar(f"validation/{name}", loss.item(), step)
    for row, share in shares.items():
        board.add_scalar(f"accuracy/{row}", share, step)
    totals = "  ".join(f"{row} {shares[row]:.2%}" for row in (ALL, CHANGED) if row in shares)
    say(f"step {step}/{settings.steps}  validation: {totals}")
    return accuracy


def _samples(model: Model) -> str:
    """The same generated pairs each time, so that one can watch them improve, and no log holds the user's text."""
    sentences = generate_sentences(model.settings.seed + 1)
    generated = (pair for sentence in sentences for pair in sentence.pairs(model.settings.context) if pair.changed)
    pairs = list(islice(generated, _SAMPLES))
    spoken = zip(pairs, model.speak([pair.window for pair in pairs], Counter()), strict=True)
    # Indented, so that TensorBoard's Markdown shows them as they are.
    return "\n".join(f"    {pair.token} -> {predicted}  (wanted: {pair.spoken})" for pair, predicted in spoken)
