"""Examples to a checkpoint, on the Hugging Face Trainer. `python trainer.py` is `piicrf train`."""

import sys

if __name__ == "__main__":  # before the slow imports, so that the command answers Ctrl-C during them
    from piicrf.cli import main

    sys.exit(main(["train", *sys.argv[1:]]))

import time
from collections import defaultdict
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor
from transformers import EarlyStoppingCallback, EvalPrediction, Trainer, TrainerCallback, TrainingArguments
from transformers.integrations import TensorBoardCallback

from piicrf.errors import PiicrfError, say
from piicrf.files import claiming_folder
from piicrf.labelling.prose import Prose
from piicrf.model import IGNORED, restrict
from piicrf.settings import Settings
from piicrf.spans import Example
from piicrf.training import checkpoint
from piicrf.training.adapters import is_adapter, merge_adapters
from piicrf.training.batches import collate
from piicrf.training.casing import is_case_offset, merge_case_offsets
from piicrf.training.data import load_data, prepare_data
from piicrf.training.pretrained import build_model, load_starting_point
from piicrf.training.run import Run
from piicrf.training.sequence_metric import StrictEntities


class CrfTrainer(Trainer):
    """Trains on the CRF's likelihood, and scores Viterbi paths."""

    def __init__(self, *, settings: Settings, **kwargs: Any) -> None:
        super().__init__(compute_metrics=self.compute_metrics, **kwargs)
        self._settings = settings

    def compute_loss(
        self, model: torch.nn.Module, inputs: dict[str, Tensor], return_outputs: bool = False, **_: Any
    ) -> Any:
        """The CRF's negative log-likelihood plus the weighted auxiliary and coreference terms, a token."""
        outputs = model(**inputs)
        loss = outputs["loss"].mean()
        if not loss.isfinite() and not self.args.fp16:  # the gradient scaler skips an overflowing step itself
            raise PiicrfError(f"the loss is not finite at step {self.state.global_step}; lower the learning rate")
        return (loss, outputs) if return_outputs else loss

    def create_optimizer(self, *args: Any, **kwargs: Any) -> torch.optim.Optimizer:
        if self.optimizer is None:
            decaying = set(self.get_decay_parameter_names(self.model))
            members = defaultdict(list)
            for name, parameter in self.model.named_parameters():
                if parameter.requires_grad:
                    members[self._learning_rate(name), self.args.weight_decay * (name in decaying)].append(parameter)
            groups = [{"params": group, "lr": rate, "weight_decay": decay} for (rate, decay), group in members.items()]
            optimizer_class, options = self.get_optimizer_cls_and_kwargs(self.args, self.model)
            self.optimizer: torch.optim.Optimizer = optimizer_class(groups, **options)
        return self.optimizer

    def _learning_rate(self, parameter_name: str) -> float:
        """What starts from nothing would barely move at the rate that suits pretrained weights."""
        if parameter_name.startswith("crf."):
            return self._settings.crf_learning_rate
        if not parameter_name.startswith("encoder.") or is_case_offset(parameter_name):
            return self._settings.head_learning_rate
        return self._settings.adapter_learning_rate if is_adapter(parameter_name) else float(self.args.learning_rate)

    def prediction_step(
        self, model: torch.nn.Module, inputs: dict[str, Tensor], *args: Any, **kwargs: Any
    ) -> tuple[Tensor, Tensor, Tensor]:
        """(loss, decoded paths, gold paths). Decoding each batch here keeps emissions from piling up in memory."""
        inputs = self._prepare_inputs(inputs)
        with torch.no_grad():
            loss, outputs = self.compute_loss(model, inputs, return_outputs=True)
        emissions, mask = outputs["emissions"], inputs["attention_mask"].bool()
        paths = self._decode(emissions, mask) if self.model.config.use_crf else emissions.argmax(-1)
        # Where labels are partial, the gold path is the permitted one that the model likes best.
        partial_labels = "permitted" in inputs
        gold = self._decode(restrict(emissions, inputs["permitted"]), mask) if partial_labels else inputs["labels"]
        return loss, paths.masked_fill(~mask, IGNORED), gold.masked_fill(~mask, IGNORED)

    def _decode(self, emissions: Tensor, mask: Tensor) -> Tensor:
        padded = [path + [IGNORED] * (mask.shape[1] - len(path)) for path in self.model.decode(emissions, mask)]
        return torch.tensor(padded, device=mask.device)

    def compute_metrics(self, prediction: EvalPrediction) -> dict[str, float]:
        """Strict precision, recall and F1, overall and by type, with coverage and illegal sequences."""

        def named(paths: Any) -> list[list[str]]:
            return [[self.model.tags[tag] for tag in path if tag != IGNORED] for path in paths]

        figures: dict[str, float] = StrictEntities(keep_in_memory=True).compute(
            predictions=named(prediction.predictions), references=named(prediction.label_ids)
        )
        return figures


class Progress(TrainerCallback):
    """One line at each logging step, which reads as well in a log file as in a terminal."""

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._first_step, self._started = state.global_step, time.monotonic()

    def on_log(self, args: Any, state: Any, control: Any, logs: dict[str, float], **_: Any) -> None:
        if not state.is_world_process_zero:
            return
        step = f"step {state.global_step}/{state.max_steps}"
        if "loss" in logs:
            pace = (time.monotonic() - self._started) / max(1, state.global_step - self._first_step)
            minutes, seconds = divmod(round(pace * (state.max_steps - state.global_step)), 60)
            say(f"{step}  loss {logs['loss']:.3f}  ETA {minutes}:{seconds:02}")
        elif "eval_f1" in logs:
            figures = "  ".join(f"{key} {logs[f'eval_{key}']:.3f}" for key in ("precision", "recall", "f1", "covered"))
            say(f"{step}  validation: {figures}  illegal sequences {logs['eval_illegal_sequences']:.0f}")


def train(settings: Settings, out: Path, *, resume: bool = False) -> None:
    """Train, and write the best model to `out`. Under torchrun every process calls this, and the first one writes."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    run = Run(out)
    run.require_inputs_elsewhere(settings)
    arguments = _training_arguments(settings, run)
    with claiming_folder(out, checkpoint.RECORD) if arguments.process_index == 0 else nullcontext():
        _train(settings, arguments, run, out, resume)


def _train(settings: Settings, arguments: TrainingArguments, run: Run, out: Path, resume: bool) -> None:
    writes = arguments.process_index == 0
    start = load_starting_point(settings)
    with arguments.main_process_first(local=False):
        if writes and not resume:
            run.begin(settings)
        if writes and not run.data.is_dir():
            passages = partial(_passages, settings)
            say(prepare_data(settings, start.vocabulary, start.types, run.data, passages, start.unpruned))
    data = load_data(run.data, start.vocabulary)

    transformers.set_seed(settings.seed)
    model = build_model(start, data.types, settings)
    if arguments.use_cpu and arguments.bf16:
        model.encoder.set_attn_implementation("eager")  # the fused kernel's backward pass would take a third of a step
    trainer = CrfTrainer(
        model=model,
        args=arguments,
        train_dataset=data.batches,
        eval_dataset=data.validation,
        data_collator=partial(collate, pad_id=start.vocabulary.special_tokens.pad, tag_count=len(model.tags)),
        callbacks=_callbacks(settings, run, writes),
        settings=settings,
    )
    vocabulary = start.vocabulary
    del start  # it holds a second copy of the encoder
    trainer.remove_callback(transformers.PrinterCallback)
    trainer.train(resume_from_checkpoint=run.last_checkpoint() if resume else None)
    metrics = _metrics_of_kept_model(trainer)
    trainer.accelerator.wait_for_everyone()
    if writes:
        curve = [_curve_point(entry) for entry in trainer.state.log_history if "loss" in entry or "eval_f1" in entry]
        record = {"metrics": metrics, "curve": curve, **data.notes}
        merge_adapters(model.encoder)
        merge_case_offsets(model.encoder)
        checkpoint.save(out, model, vocabulary, settings, data.validation_file, record)
        run.finish()
        say(f"wrote {out}: validation F1 {metrics['f1']:.3f}, covered {metrics['covered']:.3f}")
    trainer.accelerator.end_training()


def _passages(settings: Settings, count: int) -> list[Example]:
    return Prose(settings.prose_model, settings.prose_teacher).passages(count)


def _training_arguments(settings: Settings, run: Run) -> TrainingArguments:
    cuda = torch.cuda.is_available()
    cpu = not cuda and not torch.backends.mps.is_available()
    # Only in hardware: emulated, bf16 is slower than float32.
    fast_bf16 = torch.cuda.is_bf16_supported(including_emulation=False) if cuda else cpu and _cpu_has_bf16()
    bf16 = fast_bf16 and not settings.trainer.get("fp16")
    # Below 1, the Trainer reads an interval as a share of the run.
    interval = min(1 / settings.evaluations, 1 - 1e-9)
    defaults = {
        "output_dir": str(run.checkpoints),
        "seed": settings.seed,
        # An item of the training set is already a batch of texts of like length, and the set is the whole run.
        "per_device_train_batch_size": 1,
        "num_train_epochs": 1,
        "per_device_eval_batch_size": 8,
        "learning_rate": settings.learning_rate,
        "warmup_steps": 0.06,
        "weight_decay": 0.01,
        "adam_beta2": 0.98,
        "use_cpu": cpu,
        "bf16": bf16,
        "fp16": cuda and not bf16 and "bf16" not in settings.trainer,
        "logging_steps": 0.025,
        "eval_strategy": "steps",
        "eval_steps": interval,
        "save_steps": settings.trainer.get("eval_steps", interval),
        "save_total_limit": 2,
        "load_best_model_at_end": True,
        "metric_for_best_model": "f1",
        "restore_callback_states_from_checkpoint": True,
        "label_names": ["labels"],
        "remove_unused_columns": False,
        "dataloader_pin_memory": cuda,
        "ddp_find_unused_parameters": False,
        "disable_tqdm": True,
        "report_to": "none",
    }
    try:
        return TrainingArguments(**defaults | settings.trainer)
    except (TypeError, ValueError) as error:
        raise PiicrfError(f"TrainingArguments refuses the [trainer] settings or --set flags: {error}") from None


def _cpu_has_bf16() -> bool:
    return bool(torch.cpu._is_avx512_bf16_supported())  # the public `get_capabilities` is newer than torch 2.6


def _callbacks(settings: Settings, run: Run, writes: bool) -> list[TrainerCallback]:
    callbacks = [Progress()]
    if settings.patience:
        callbacks.append(EarlyStoppingCallback(settings.patience))
    if writes:
        from torch.utils.tensorboard import SummaryWriter

        callbacks.append(TensorBoardCallback(SummaryWriter(run.tensorboard)))
    return callbacks


def _metrics_of_kept_model(trainer: CrfTrainer) -> dict[str, float]:
    step = trainer.state.best_global_step if trainer.args.load_best_model_at_end else trainer.state.global_step
    logged = [entry for entry in trainer.state.log_history if "eval_f1" in entry and entry["step"] == step]
    entry = logged[-1] if logged else trainer.evaluate()
    return {key.removeprefix("eval_"): value for key, value in entry.items() if "second" not in key}


def _curve_point(entry: dict[str, float]) -> dict[str, float]:
    keys = ("step", "loss", "eval_loss", "eval_precision", "eval_recall", "eval_f1", "eval_covered")
    return {key: round(entry[key], 5) for key in keys if key in entry}
